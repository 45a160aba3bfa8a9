"""The explorer as one HTML file that needs nothing else."""

from html import escape
from string import Template

from statediag.drawing.diagram import Diagram
from statediag.drawing.explorer.assets import script, style_sheet, web_file
from statediag.drawing.explorer.contents import packed
from statediag.drawing.wording import printable


def page(diagram: Diagram) -> str:
    """The text of the file."""
    titles = (view.title or printable(view.graph.title) for view in diagram.views)
    return Template(web_file("page.html")).substitute(
        title=escape(" and ".join(titles)),
        sheet=style_sheet(),
        script=script(),
        packed=packed(diagram),
    )
