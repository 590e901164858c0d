"""Changing a finished model without its patients."""

from collections.abc import Sequence
from dataclasses import replace

from bayeside import reading
from bayeside.core import parallel
from bayeside.core.errors import DataError
from bayeside.core.files import StrPath, check_folder
from bayeside.core.messages import Language, Message
from bayeside.model.format.storage import ModelSource
from bayeside.model.identity import weights_code
from bayeside.study import Study
from bayeside.updating.fewer_inputs import shortened
from bayeside.updating.recording import outside_checks, read_summary, with_checks
from bayeside.updating.rewording import reworded
from bayeside.workflows.model import load
from bayeside.workflows.results import Results
from bayeside.workflows.revision_report import revision_report


def revise(
    model: ModelSource,
    *,
    study: StrPath | Study | None = None,
    max_inputs: int | None = None,
    checked: StrPath | Results | None = None,
    out: StrPath | None = None,
    figures: Sequence[str] = (),
    language: Language = "en",
) -> Results:
    """Reword a model, shorten it, or record an outside validation in it.

    `study` gives labels, translations, names of units, ranges, the title, the population, the
    credit and risk bands. None changes a risk. Any other key that differs is refused.
    `max_inputs` keeps the most useful inputs. The weights then change, and lose their checks.
    `checked` is the results of `validate`, or their folder, for those very weights.
    """
    inputs = (model, study, checked)
    if study is None and max_inputs is None and checked is None:
        raise DataError(Message("workflows.revise.nothing"))
    check_folder(out, builds_model=True, inputs=inputs)
    held = load(model)
    whole, changes = reworded(held._model, reading.load_study(study))
    with parallel.one_thread():
        revised = whole if max_inputs is None else shortened(whole, max_inputs)
    rosters = held._rosters
    if revised is not whole:
        # A batch that came again would be relearned from an earlier model, with every input.
        rosters = tuple(replace(roster, before=None) for roster in rosters)
    shorter, recorded = revised is not whole, []
    if checked is not None:
        summary = checked.summary if isinstance(checked, Results) else read_summary(checked)
        recorded = outside_checks(revised, summary)
        revised = with_checks(revised, recorded)
    report = revision_report(revised, changes, whole if shorter else None, bool(recorded))
    details = {
        "revision": {
            "weights_before": weights_code(whole),
            "weights": weights_code(revised),
            "reworded": [change._asdict() for change in changes],
            "dropped": [name for name in whole.inputs if name not in revised.inputs],
            "recorded": len(recorded),
        }
    }
    results = Results.of(revised, report, (), details=details, inputs=inputs, language=language)
    return results.knowing(*rosters).saved(out, figures)
