from .plots import plot_curves as plot_curves
from .runs.filters import Scaffold as Scaffold
from .runs.run import Run as Run
from .runs.run import load_run as load_run
from .simulation import simulate as simulate
