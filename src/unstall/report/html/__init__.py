"""The report of `why` or `profile` as one HTML file that loads nothing.

`render` fills the Jinja `templates/`, which call the helpers in `view`, and inlines `styles/` and
`scripts/`. The scripts draw the pod explorer from the JSON that `data` packs.
"""

import base64
import hashlib
from collections.abc import Sequence
from importlib import resources

import jinja2
from markupsafe import Markup

from unstall.model import phrasing
from unstall.model.finding import Report
from unstall.model.profile import PodStart, Profile
from unstall.report import branches, changes, deliveries, outline, words
from unstall.report.html import data, view
from unstall.report.profile import words as profile_words
from unstall.report.text import inert

_STYLES = ("theme", "page", "explorer")
# In this order they make one module, where each may use what those before it define.
_SCRIPTS = ("pods", "drawing", "axis", "waterfall", "flow", "nodes", "detail", "main")


def render(
    report: Report,
    starts: Sequence[PodStart],
    profile: Profile | None = None,
    *,
    everything: bool = False,
) -> str:
    """Render the page. `starts` feed the pod explorer, and `profile` adds the percentiles.

    Findings beyond the short list get only a row each, unless `everything` is asked for.
    """
    style, script = _joined("styles", _STYLES, "css"), _joined("scripts", _SCRIPTS, "js")
    return _template().render(
        report=report,
        parts=outline.outline_of(report, everything=everything),
        timelines={timeline.pod: timeline for timeline in report.timelines},
        profile=profile,
        pods=Markup(data.encode(report, starts)) if starts else None,
        style=Markup(style),
        script=Markup(script),
        policy=_policy(style, script),
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        finalize=_without_controls,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        words=words,
        branches=branches,
        changes=changes,
        deliveries=deliveries,
        outline=outline,
        profile_words=profile_words,
        phrasing=phrasing,
        view=view,
    )
    return environment.get_template("page.html")


def _without_controls(value: object) -> object:
    """Remove control characters. Escaping stops markup, but not a bidi override."""
    return inert(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _joined(folder: str, names: Sequence[str], suffix: str) -> str:
    files = resources.files(__name__) / folder
    return "\n".join((files / f"{name}.{suffix}").read_text("utf-8") for name in names)


def _policy(style: str, script: str) -> str:
    """Return a Content-Security-Policy that allows only our own style and script, and no fetch."""
    return (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
