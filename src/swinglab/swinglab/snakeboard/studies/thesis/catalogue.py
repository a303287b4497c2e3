"""Every study, in the thesis's order."""

from swinglab.errors import InputError, unknown_name
from swinglab.snakeboard.studies.thesis import control, manoeuvres, resonance
from swinglab.snakeboard.studies.thesis.study import Study

STUDIES = {
    study.name: study
    for chapter in (resonance, manoeuvres, control)
    for study in vars(chapter).values()
    if isinstance(study, Study)
}


def chosen(name: str) -> list[Study]:
    """The study of this name, or every one for "all"."""
    if name == "all":
        return list(STUDIES.values())
    if name not in STUDIES:
        raise InputError(unknown_name("study", name, (*STUDIES, "all")))
    return [STUDIES[name]]
