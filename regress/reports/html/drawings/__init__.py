"""What the script needs to draw one example. Each file here has its partner of the same name in `script/drawings`."""

from regress.reports.html.drawings.arcs import ArcDrawer
from regress.reports.html.drawings.base import Drawer
from regress.reports.html.drawings.diffs import DiffDrawer
from regress.reports.html.drawings.edits import EditDrawer
from regress.reports.html.drawings.labels import LabelDrawer
from regress.reports.html.drawings.spans import SpanDrawer

DRAWERS: dict[str, type[Drawer]] = {
    "dependency": ArcDrawer,
    "semantic": SpanDrawer,
    "tagging": SpanDrawer,
    "gec": EditDrawer,
    "classification": LabelDrawer,
    "text": DiffDrawer,
}
