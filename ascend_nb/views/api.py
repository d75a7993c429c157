"""What other packages may import from here."""

from ascend_nb.views import timeline
from ascend_nb.views.numbers import digits, plain
from ascend_nb.views.profile import explanation, summary
from ascend_nb.views.profile import timeline as timeline_tab
from ascend_nb.views.profile.analyses import Analyses, kernel_of, kernel_value
from ascend_nb.views.profile.tabs import PROFILE_TABS
from ascend_nb.views.results import ResultsView, Subject, labelling
from ascend_nb.views.screen import Screen, Tab, offered
from ascend_nb.views.table import Table
from ascend_nb.views.templates import STYLES, html_language, static, templates

__all__ = [
    "PROFILE_TABS",
    "STYLES",
    "Analyses",
    "ResultsView",
    "Screen",
    "Subject",
    "Tab",
    "Table",
    "digits",
    "explanation",
    "html_language",
    "kernel_of",
    "kernel_value",
    "labelling",
    "offered",
    "plain",
    "static",
    "summary",
    "templates",
    "timeline",
    "timeline_tab",
]
