"""Gymnasium environments. Importing this package registers them.

`gymnasium.make("swinglab/TailReach-v0")` gives one, and `gymnasium.make_vec` a batch of them.
"""

import lazy_loader

from swinglab.errors import import_optional

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_TASKS = {
    "SnakeboardGoal": ("snakeboard", 600),
    "TailReach": ("tail", 100),
    "TailWrap": ("tail", 100),
    "Batter": ("batter", 400),
}
"""Each task's module, and the most steps in its episodes."""

for _name, (_module, _steps) in _TASKS.items():
    import_optional("gymnasium", "swinglab.envs").register(
        f"swinglab/{_name}-v0",
        entry_point="swinglab.envs.forms:SingleEnv",
        vector_entry_point="swinglab.envs.forms:BatchEnv",
        max_episode_steps=_steps,
        kwargs={"task": f"swinglab.envs.{_module}:{_name}"},
    )
