"""`swinglab snakeboard trial`."""

import statistics
from typing import Annotated

import typer

from swinglab.cli import options
from swinglab.cli.console import progress, report
from swinglab.cli.snakeboard import route_options
from swinglab.snakeboard.config import CONFIG
from swinglab.snakeboard.settings import PlannerParameters, SimulatorParameters
from swinglab.snakeboard.simulation.world.settings import MAX_PEOPLE


def trial(
    goals: Annotated[int, typer.Option(min=1, max=100_000, help="How many random goals.")] = 20,
    map_file: route_options.MapFile = None,
    plant: route_options.Plant = None,
    error_scale: options.ErrorScale = 1.0,
    impossible: options.Impossible = 0.0,
    seed: options.Seed = 0,
    worn: Annotated[
        bool,
        typer.Option(
            "--worn", help="Also hide wrong zeros, backlash, counts, late poses and late commands."
        ),
    ] = False,
    people: Annotated[
        int | None,
        typer.Option(
            min=0, max=MAX_PEOPLE, help="How many people walk about. Even 0 turns the lidar on."
        ),
    ] = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Ride to random goals, on boards, floors and sensors that the controller does not know."""
    from swinglab.snakeboard.studies import trial as study  # which is slow to load

    planner = CONFIG.load(PlannerParameters, config)
    world = CONFIG.load(SimulatorParameters, config, overrides=route_options.given(plant=plant))
    floor, outcomes = route_options.chosen_map(map_file, planner), []
    with progress("riding") as update:
        conditions = seed, error_scale, impossible, worn, people
        for outcome in study.run_trial(goals, planner, world, floor, *conditions):
            outcomes.append(outcome)
            update(len(outcomes), goals)
    arrivals = sum(each.arrived for each in outcomes)
    collisions = sum(each.collided for each in outcomes)
    false_successes = sum(each.false_success for each in outcomes)
    detectable = sum(each.detectable for each in outcomes)
    duration = statistics.median(each.duration for each in outcomes)
    distance = statistics.median(each.distance for each in outcomes)
    hits = sum(each.person_collision for each in outcomes)
    contacts = sum(each.standing_contact for each in outcomes)
    gap = min((each.least_gap for each in outcomes if each.least_gap is not None), default=None)
    size, lidar = planner.board.size, people is not None or world.lidar.enabled
    lines = [
        f"{arrivals} of {goals} came to rest within {100 * study.TOLERANCE * size:.2g} cm and "
        f"{study.TURN_TOLERANCE:g} rad, on the plant {world.plant}. {collisions} collided.",
        f"The median ride took {duration:.1f} s and ended {100 * distance:.1f} cm from its goal.",
        *(
            [
                f"{hits} collided with a person, and {contacts} touched one at under 0.1 m/s. "
                f"The least gap to a person was {gap:.2f} m."
            ]
            if gap is not None
            else []
        ),
        f"Hidden from the controller: {study.hidden(size, error_scale, worn, lidar)}.",
        f"The verdicts: {false_successes} false successes ({detectable} detectable).",
        *(
            f"Goal {number + 1}: {each.problem or 'not at rest there'} ({each.distance:.3f} m off)"
            for number, each in enumerate(outcomes)
            if not each.arrived
        ),
        *(
            f"Goal {number + 1}: collided with a person"
            for number, each in enumerate(outcomes)
            if each.person_collision
        ),
    ]
    result = {
        "success": True,
        "arrived": arrivals / goals,
        "median_duration": duration,
        "median_distance": distance,
        "collisions": collisions,
        "person_collisions": hits,
        "standing_contacts": contacts,
        "least_gap": gap,
        "impossible": sum(each.impossible for each in outcomes),
        "false_successes": false_successes,
        "detectable_false_successes": detectable,
        "rides": [each._asdict() for each in outcomes],
    }
    report(result, "\n".join(lines), as_json)
