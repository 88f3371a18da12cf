"""An environment that a person steps, and can step back."""

import collections
import functools
from typing import Any, NamedTuple

import jax
import numpy as np

import jaxenv
from jaxenv import faults, masks, random
from jaxenv.cli._keys import Keys
from jaxenv.cli._output import plain
from jaxenv.run.matches import move_of

_MOST_UNDOS = 10_000
_MOST_NUMBERS_SHOWN = 16


class Opponent(NamedTuple):
    player: Any  # as for `jaxenv.match`
    seat: int


class Game:
    """The person is the one agent, each player but an `opponent`, or the first of several who act at once."""

    def __init__(self, env: jaxenv.Env, seed: int, opponent: Opponent | None = None) -> None:
        self._opponent, self.has_notation = opponent, hasattr(env.unwrapped, "from_uci")
        self._reply = jax.jit(functools.partial(_reply, env, opponent and opponent.player))
        self._team = env.agents.teams[0] if env.agents.kind == "simultaneous" else None
        self.keys = Keys(env.action_space if self._team is None else self._team.action_space, env.metadata)
        self._env, self._key = jaxenv.wrappers.EpisodeStats(env), jax.random.key(seed)
        self._reset = jaxenv.checked_jit(lambda env, key: env.reset(key))
        self._step = jaxenv.checked_jit(lambda env, *arguments: env.step(*arguments))
        self._random = jax.jit(lambda key, obs: masks.sample_legal(env.action_space, key, obs))
        self._render: Any = jax.jit(self._env.render)
        self._history: collections.deque[Any] = collections.deque(maxlen=_MOST_UNDOS + 1)
        self.episodes = 0
        self._opening = ""
        self.restart()
        try:
            self.picture()
        except NotImplementedError:
            self._render = None

    @property
    def timestep(self) -> jaxenv.TimeStep:
        return self._history[-1][1]

    def picture(self) -> np.ndarray | None:
        return None if self._render is None else np.asarray(self._render(self._history[-1][0]))

    def restart(self) -> str:
        self._episode_key = random.fold_in(self._key, self.episodes)
        self.episodes += 1
        self._history.clear()
        self._history.append(self._reset(self._env, random.fold_in(self._episode_key, 0)))
        self._opening = self._replies()
        return self.beginning()

    def beginning(self) -> str:
        return self._opening + self.status()

    def undo(self) -> str:
        if len(self._history) > 1:
            self._history.pop()
        return self.status()

    def step(self, own: Any = None) -> str:
        """Takes the person's action, or for None a random one. After `undo` the draws are the same."""
        state, timestep = self._history[-1]
        if timestep.done:
            raise ValueError("the episode is over: tab starts another, and backspace steps back")
        action_key, step_key = self._keys()
        action = jax.tree.map(np.array, self._random(action_key, timestep.obs))
        if own is not None:
            self._refuse_illegal(own, timestep.obs)
            action = self._with_own(action, own)
        name = self._name_of(self._own(action))
        self._history.append(self._step(self._env, step_key, state, action))
        return f"{name}: {self._replies()}{self.status()}"

    def typed(self, text: str) -> Any:
        """The action for numbers between commas, or in chess for a move such as e2e4."""
        if self.has_notation and text[:1].isalpha():
            return np.int32(self._in_notation("from_uci", text))
        return self.keys.typed(text)

    def status(self) -> str:
        timestep = jax.device_get(self.timestep)
        info = timestep.info
        facts = [f"step {info['episode_length']}", f"reward {plain(timestep.reward)}"]
        facts.append(f"return {plain(info['episode_return'])}")
        facts += [name for name in ("terminated", "truncated") if getattr(timestep, name)]
        if code := int(faults.of(jax.tree.leaves(info["episode_return"])[0]).max()):
            facts.append(f"fault {faults.Fault(code).name}")
        if self._render is None or sum(map(np.size, jax.tree.leaves(timestep.obs))) <= _MOST_NUMBERS_SHOWN:
            facts.append(f"obs {plain(timestep.obs)}")
        return ", ".join(facts)

    def _keys(self) -> jax.Array:
        count = int(self.timestep.info["episode_length"])
        return random.split(random.fold_in(self._episode_key, count + 1))

    def _replies(self) -> str:
        """Plays the opponent's moves, and tells of them. They are undone with the move that they answer."""
        text = ""
        while (
            self._opponent
            and not self.timestep.done
            and self.timestep.obs[masks.MOVER] == self._opponent.seat
        ):
            (state, timestep), (action_key, step_key) = self._history[-1], self._keys()
            action = self._reply(action_key, state.inner, timestep.obs)
            text += f"the opponent plays {self._name_of(action)}; "
            self._history[-1] = self._step(self._env, step_key, state, action)
        return text

    def _name_of(self, action: Any) -> str:
        return self._in_notation("to_uci", int(action)) if self.has_notation else self.keys.name_of(action)

    def _in_notation(self, method: str, move: Any) -> Any:
        return getattr(self._env.unwrapped, method)(jaxenv.innermost_state(self._history[-1][0]), move)

    def _own(self, value: Any) -> Any:
        """The person's part of an action or an observation."""
        return value if self._team is None else jax.tree.map(lambda x: x[0], self._team.of(value))

    def _with_own(self, action: Any, own: Any) -> Any:
        if self._team is None:
            return own
        self._team.of(action)[0] = own
        return action

    def _refuse_illegal(self, own: Any, obs: Any) -> None:
        mask = masks.mask_of(self._own(obs))
        if mask is not None and np.ndim(own) == 0 and not mask[own]:
            legal = ", ".join(map(str, np.flatnonzero(mask)))
            raise ValueError(f"{self.keys.name_of(own)} is not legal now. The legal actions are {legal}")


def _reply(env: jaxenv.Env, player: Any, key: jax.Array, *position: Any) -> jax.Array:
    return move_of(player, env, key, *jax.tree.map(lambda leaf: leaf[None], position))[0][0]
