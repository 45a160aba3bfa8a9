"""The explorer in Jupyter."""

import functools
import importlib.util
from typing import Any

from statediag.drawing.diagram import Diagram

WIDGET_TYPE = "application/vnd.jupyter.widget-view+json"


def mimebundle(diagram: Diagram) -> dict[str, Any]:
    """What makes a notebook show the explorer. Without anywidget, nothing."""
    if importlib.util.find_spec("anywidget") is None:
        return {}
    from statediag.drawing.explorer.contents import packed

    data, _ = _widget_class()(packed=packed(diagram))._repr_mimebundle_()
    return {WIDGET_TYPE: data[WIDGET_TYPE]}


@functools.cache
def _widget_class() -> Any:
    from anywidget import AnyWidget
    from traitlets import Unicode

    from statediag.drawing.explorer.assets import script, style_sheet

    class Explorer(AnyWidget):  # type: ignore[misc]
        _esm = script()
        sheet = Unicode(style_sheet()).tag(sync=True)
        packed = Unicode().tag(sync=True)

    return Explorer
