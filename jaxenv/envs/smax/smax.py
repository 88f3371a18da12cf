"""Destroy the other squad, with each unit seeing only what is near it.

Observation: For each ally, `observation` has 13 numbers for each other unit, allies first, or zeros if that
    is dead or out of sight: its share of health, where it is in ranges of sight, its last move and attack,
    its cooldown and its kind. Then come 10 of its own: health, position, cooldown and kind. The dead see
    zeros. `action_mask` allows the living to move, and to attack enemies in reach; all may stop.
Actions: North 0, east 1, south 2, west 3, stop 4, and 5 + i to attack enemy i. An attack out of reach stands
    still, and fires if its target comes near.
Reward: For every ally, dead or alive: the mean share of health that the enemies lost, and
    `won_battle_bonus` for a win.
End: A team is dead, or the time limit. `info["alive"]` tells who can act. `info["battle_won"]` and
    `info["battle_lost"]` are the allies' result; if both teams die at once, neither is true.
Picture: The allies are blue and the enemies red. A disc's core shrinks with its health, and lines are
    attacks.
Reference: JaxMARL 0.2.0's `HeuristicEnemySMAX`, or with `self_play` its `SMAX`.
Differences: The time limit truncates. It is 101 steps, as in the original, whose `max_steps` is 100. Float32
    rounds differently, so a step from the same state agrees to 1e-4. The original's conic observation,
    continuous actions and changed statistics are left out.
"""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import Env, Outcome, faults, param, random, spaces, static
from jaxenv.envs._lanewise import total
from jaxenv.envs.smax import _battle, _drawing, _enemy, _sight, _units
from jaxenv.envs.smax._units import KINDS, SIDE, STATS, STOP, SMAXState, stats_of
from jaxenv.ops import jit_method, lanes_last
from jaxenv.validate import require_finite, require_within


class SMAX(Env):
    """The allies, against a heuristic enemy. With `self_play`, values are dicts of "ally" and "enemy"."""

    _: KW_ONLY
    scenario: str = static("2s3z")  # the armies: a map's name, or one like it, such as "2md4m_vs_12zg"
    self_play: bool = static(False)  # the enemies are agents too
    see_enemy_actions: bool = static(True)  # a unit observes the other team's last actions
    walls_cause_death: bool = static(True)  # a unit that touches the field's edge dies
    attack_mode: str = static("closest", choices=("closest", "random"))  # the heuristic enemy's new target
    enemy_shoots: bool = static(True)  # the heuristic enemy attacks
    use_self_play_reward: bool = static(False)  # the bonus is the only reward, and the loser pays it
    won_battle_bonus: float = param(1.0)  # for a win

    max_episode_steps = 101
    render_fps = 6
    sparse_reset = "cpu"

    def __post_init__(self) -> None:
        _units.armies_of(self.scenario)

    @property
    def num_allies(self) -> int:
        return _units.armies_of(self.scenario).allies

    @property
    def num_enemies(self) -> int:
        return _units.armies_of(self.scenario).enemies

    @property
    def agent_names(self) -> tuple[str, ...]:
        teams = {"ally": self.num_allies, "enemy": self.num_enemies * self.self_play}
        return tuple(f"{team}_{index}" for team, count in teams.items() for index in range(count))

    @property
    def observation_space(self) -> spaces.Space:
        # A push can carry a unit past the edge, so its position has no bounds.
        return self._space(
            lambda own, other: spaces.Dict(
                observation=spaces.Box(-np.inf, np.inf, (own, _sight.size(own + other))),
                action_mask=spaces.Box(0, 1, (own, STOP + 1 + other), bool),
            )
        )

    @property
    def action_space(self) -> spaces.Space:
        return self._space(lambda own, other: spaces.Discrete(STOP + 1 + other, shape=own))

    @property
    def reward_space(self) -> spaces.Space:
        return self._space(lambda own, _: spaces.Box(-np.inf, np.inf, (own,)))

    @property
    def global_state_space(self) -> spaces.Box:
        return spaces.Box(-np.inf, np.inf, ((self.num_allies + self.num_enemies) * (_sight.OF_ITSELF + 2),))

    @jit_method
    def initial(self, key: Array) -> SMAXState:
        return self._ready(*_units.deployed(key, _units.armies_of(self.scenario)))

    @lanes_last
    def _ready(self, position: Array, kind: Array) -> SMAXState:
        stats, enemies = stats_of(kind), slice(self.num_allies, None)
        apart = _battle.pushed_apart(position[:, 0], position[:, 1], stats.radius, stats.health > 0)
        position, rested = jnp.stack(apart, 1), jnp.zeros_like(stats.health)
        orders = jnp.full_like(kind, STOP), SIDE - position[enemies], jnp.full_like(kind[enemies], -1)
        return SMAXState(position, stats.health, kind, rested, *orders)

    @jit_method
    def transition(self, key: Array, state: SMAXState, action: Any) -> tuple[SMAXState, Outcome]:
        delay_key, enemy_key = random.split(key)
        delay = random.uniform(delay_key, state.health.shape, minval=-_battle.TICK, maxval=2 * _battle.TICK)
        state, rewards, is_over = self._play(
            state, action, delay, random.bits(enemy_key, (2, self.num_enemies))
        )
        return state, Outcome(rewards, is_over)

    @lanes_last
    def _play(
        self, state: SMAXState, action: Any, delay: Array, words: Array
    ) -> tuple[SMAXState, Any, Array]:
        if self.self_play:
            action, reply = action["ally"], action["enemy"]
        else:
            reply, target = _enemy.orders(state, words, self.attack_mode == "random", self.enemy_shoots)
            state = state._replace(target=target)
        both = jnp.concatenate([action, reply])
        after = _battle.fought(state, both, delay, self.num_allies, self.walls_cause_death)

        wounds = self._teams((state.health - after.health) / stats_of(state.kind).health)
        won, lost = self._result(after)

        def reward(own: Array, others: Array, won: Array, lost: Array) -> Array:
            rest = -self.won_battle_bonus * lost if self.use_self_play_reward else total(others) / len(others)
            return jnp.broadcast_to(self.won_battle_bonus * won + rest, own.shape)

        rewards = self._played(reward(*wounds, won, lost), reward(*wounds[::-1], lost, won))
        allies, enemies = self._teams(after.health > 0)
        return after, rewards, ~(allies.any(0) & enemies.any(0))

    @faults.never_nan
    @jit_method
    def observe(self, state: SMAXState) -> Any:
        allies = _sight.of_team(state, False, self.see_enemy_actions)
        return self._played(allies, self.self_play and _sight.of_team(state, True, self.see_enemy_actions))

    @jit_method
    def observe_globally(self, state: SMAXState) -> Array:
        """The original's `world_state`: 10 numbers for each living unit, then all teams, then all kinds."""
        return _sight.world_state(state)

    def info(self, state: SMAXState) -> dict[str, Any]:
        won, lost = self._result(state)
        return {"alive": self._played(*self._teams(state.health > 0)), "battle_won": won, "battle_lost": lost}

    def validate_state(self, state: SMAXState) -> None:
        require_finite(state)
        require_within(state, kind=(0, KINDS - 1), target=(-1, self.num_allies - 1))
        others = np.repeat([self.num_enemies, self.num_allies], [self.num_allies, self.num_enemies])
        require_within(state, health=(0, STATS.health[state.kind]), action=(0, STOP + others))

    def render(self, state: SMAXState) -> Array:
        return _drawing.picture(state, self.num_allies)

    def _result(self, state: SMAXState) -> tuple[Array, Array]:
        """Whether the allies have won, and whether they have lost."""
        allies, enemies = (team.any(0) for team in self._teams(state.health > 0))
        return allies & ~enemies, enemies & ~allies

    def _teams(self, by_unit: Array) -> tuple[Array, Array]:
        return by_unit[: self.num_allies], by_unit[self.num_allies :]

    def _played(self, allies: Any, enemies: Any) -> Any:
        return {"ally": allies, "enemy": enemies} if self.self_play else allies

    def _space(self, of_team: Any) -> spaces.Space:
        sizes = self.num_allies, self.num_enemies
        space = self._played(of_team(*sizes), of_team(*sizes[::-1]))
        return spaces.Dict(space) if self.self_play else space
