"""Every study, in the thesis's order."""

from swinglab.errors import InputError, unknown_name
from swinglab.snakeboard.studies.thesis import control, manoeuvres, resonance
from swinglab.snakeboard.studies.thesis.study import Study

STUDIES = {
    study.name: study
    for study in (
        resonance.TIMESTEP,
        resonance.VALIDATION,
        resonance.DIRECTION,
        resonance.AMPLITUDE,
        resonance.FREQUENCY,
        resonance.PHASE,
        resonance.INSTABILITY,
        manoeuvres.ROTATION,
        manoeuvres.PARKING,
        control.BIFURCATION,
        control.BRAKING,
        control.ACCELERATION,
        control.PLANNER,
        control.STABLE,
    )
}


def chosen(name: str) -> list[Study]:
    """The study of this name, or every one for "all"."""
    if name == "all":
        return list(STUDIES.values())
    if name not in STUDIES:
        raise InputError(unknown_name("study", name, (*STUDIES, "all")))
    return [STUDIES[name]]
