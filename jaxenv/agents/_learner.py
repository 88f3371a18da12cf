"""The loop that PPO and PQN share: roll out, compute targets, and take gradient steps on minibatches."""

import functools
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array
from jax.sharding import NamedSharding
from jax.tree_util import Partial

import jaxenv
from jaxenv import Team, faults, random, spaces, wrappers

from . import _compiling, _metrics, _settings
from ._networks import forget, is_picture, parts, unroll
from ._teams import NetworkByTeam, Teams, by_team, each, flattened, teams_of, unzip
from ._weights import initial_params

Metrics = dict[str, Array]


def static(default: Any, **options: Any) -> Any:
    """A setting that decides the compiled program. The others are traced, so they can be vmapped."""
    return struct.field(pytree_node=False, default=default, **options)


class TrainState(NamedTuple):
    """All that training goes on from."""

    params: Any
    optimizer: Any
    env_state: Any
    obs: Any  # what to act on next
    memory: Any  # float32 (num_envs, hidden size): the GRU's, with any agent axis and by any team; or None
    key: Array
    updates: Array  # int32 (): updates so far


class Learner(struct.PyTreeNode):
    env: jaxenv.Env
    total_steps: int = static(200_000)  # over all lanes; rounded down to whole updates
    num_envs: int = static(32)
    num_steps: int = static(32)  # of each lane, for each update
    num_epochs: int = static(4)
    num_minibatches: int = static(4)
    hidden_sizes: Sequence[int] = static((64, 64))
    recurrent: bool = static(False)
    normalize_observations: bool = static(True)
    normalize_rewards: bool = static(False)
    anneal_learning_rate: bool = static(True)
    sharding: NamedSharding | None = static(None)
    flatten_observations: bool = static(False, kw_only=True)
    learning_rate: float = 1e-3
    gamma: float = 0.99
    max_grad_norm: float = 0.5
    # JAX compares the structures of dataclasses without their classes. So without this, `jit` now and then
    # runs PPO's program for a PQN whose settings are the same.
    _kind: type | None = struct.field(pytree_node=False, default=None, kw_only=True, repr=False)

    _tuned: ClassVar[dict[str, dict[str, Any]]]

    # What an algorithm defines, for one team. To these methods, an agent axis is one more batch axis.

    def _team_network(self, team: Team) -> nn.Module:
        """A module from `(obs, memory)` to `(outputs, memory)`."""
        raise NotImplementedError

    def _choose(self, team: Team, outputs: Any, obs: Any, key: Array, done_share: Any) -> tuple[Array, Array]:
        """An exploring action, and what `_loss` needs to know of it. `done_share` is training's progress."""
        raise NotImplementedError

    def _best(self, team: Team, outputs: Any, obs: Any) -> Array:
        raise NotImplementedError

    def _targets(self, team: Team, steps: jaxenv.Trajectory, outputs: Any, successors: Any) -> Any:
        """What `_loss` needs for each step, from the network's outputs for `obs` and for `final_obs`."""
        raise NotImplementedError

    def _loss(self, team: Team, outputs: Any, obs: Any, targets: Any) -> tuple[Array, Metrics]:
        raise NotImplementedError

    # What a user calls.

    def __new__(cls, *args: Any, **settings: Any) -> Self:
        # The dataclass's own `__init__` would name no nearest setting.
        given = [name for name in settings if name not in ("env", "_kind")]
        _settings.refuse_unknown(cls, given, args[0] if args else settings.get("env"))
        return super().__new__(cls)

    @faults.lenient
    def __post_init__(self) -> None:
        object.__setattr__(self, "_kind", type(self))
        _settings.check(self)

    @classmethod
    def tuned(cls, id_or_env: str | jaxenv.Env, /, **settings: Any) -> Self:
        """A learner with the settings tuned for a built-in task, wrapped or not, and then `settings`."""
        env = id_or_env if isinstance(id_or_env, jaxenv.Env) else jaxenv.make(id_or_env)
        _settings.refuse_unknown(cls, settings, env)
        task = type(env.unwrapped)
        names = task.__module__, task.__module__.rpartition(".")[0], task.__name__
        return cls(env, **next((cls._tuned[name] for name in names if name in cls._tuned), {}) | settings)

    @property
    def num_updates(self) -> int:
        """The updates in a whole run."""
        return self.total_steps // (self.num_envs * self.num_steps)

    @faults.lenient
    def train(self, key: Array, progress: bool = False) -> tuple[TrainState, Metrics]:
        """The whole run as one compiled function: the last state, and the metrics of every update."""
        _settings.check_key(key, "train(key)")
        _settings.check_for_training(self)
        state, metrics, fault = _compiling.run(_train_with_a_bar if progress else Learner._train, self, key)
        fault.check()
        return state, metrics

    @faults.lenient
    def init(self, key: Array) -> TrainState:
        """The state before the first `update`."""
        _settings.check_key(key, "init(key)")
        _settings.check_for_training(self)
        return _compiling.run(Learner._init, self, key)

    @faults.lenient
    def update(self, state: TrainState) -> tuple[TrainState, Metrics]:
        """One rollout of `num_steps` steps in every lane, and the gradient steps on it."""
        _settings.check_state(self, state, lambda state: state._replace(key=None))
        after, metrics, fault = _compiling.run(Learner._update, self, state)
        fault.check()
        return after, metrics

    @faults.lenient
    def policy(self, state: TrainState, greedy: bool = True) -> Partial:
        """A policy for `rollout` and `evaluate`, on `env`'s own observations."""
        _settings.check_state(self, state, _learned)
        return Partial(_act_greedily if greedy else _act_as_in_training, self, **_learned(state))

    @faults.lenient
    def initial_carry(self, batch_shape: int | Sequence[int]) -> Any:
        """The `carry` that the policy starts from: a blank memory if `recurrent`, else None."""
        shape = (batch_shape,) if isinstance(batch_shape, int) else batch_shape

        def blank(team: Team) -> Array:
            return jnp.zeros((*shape, *team.shape, self.hidden_sizes[0]), jnp.float32)

        return by_team(blank, self._teams) if self.recurrent else None

    @faults.lenient
    def evaluate(
        self, state: TrainState, key: Array, num_episodes: int, *, greedy: bool = True, **options: Any
    ) -> jaxenv.Evaluation:
        """`jaxenv.evaluate` of the policy in `env`."""
        policy, carry = self.policy(state, greedy), self.initial_carry(self.env.batch_shape or num_episodes)
        return jaxenv.evaluate(self.env, policy, key, num_episodes, carry=carry, **options)

    # The algorithm, for all teams.

    @property
    def _task(self) -> jaxenv.Env:
        """`env` as the network sees it."""
        return wrappers.FlattenObservation(self.env) if self.flatten_observations else self.env

    @property
    def _teams(self) -> Teams:
        return teams_of(self._task)

    def _network(self) -> nn.Module:
        networks = by_team(self._team_network, self._teams)
        return NetworkByTeam(networks) if isinstance(networks, dict) else networks

    def _all_choose(self, outputs: Any, obs: Any, key: Array, done_share: Any) -> tuple[Any, Any]:
        teams = self._teams
        keys = (
            dict(zip(teams, random.split(key, len(teams)), strict=True)) if isinstance(teams, dict) else key
        )
        return unzip(
            by_team(functools.partial(self._choose, done_share=done_share), teams, outputs, obs, keys)
        )

    def _all_targets(self, steps: jaxenv.Trajectory, outputs: Any, successors: Any) -> Any:
        def targets(team: Team, obs: Any, reward: Array, final_obs: Any, choice: Any, *outputs: Any) -> Any:
            own = steps._replace(obs=obs, reward=reward, final_obs=final_obs, extras={"choice": choice})
            return self._targets(team, own, *outputs)

        by_step = steps.obs, steps.reward, steps.final_obs, steps.extras["choice"]
        return by_team(targets, self._teams, *by_step, outputs, successors)

    def _total_loss(self, outputs: Any, obs: Any, targets: Any) -> tuple[Array, Metrics]:
        losses = by_team(self._loss, self._teams, outputs, obs, targets)
        if not isinstance(losses, dict):
            return losses
        return jax.tree.map(lambda *teams: sum(teams) / len(teams), *losses.values())

    # The compiled functions, and their parts.

    def _train(self, key: Array, progress: bool = False) -> tuple[TrainState, Metrics, faults.First]:
        bar = jaxenv.ProgressBar(self.num_updates, type(self).__name__) if progress else None

        def step(state: TrainState, index: Array) -> tuple[TrainState, Any]:
            state, metrics, fault = self._update(state)
            if bar:
                bar.update(index, episode_return=metrics["episode_return"])
            return state, (metrics, fault)

        state, (metrics, each) = jax.lax.scan(step, self._init(key), jnp.arange(self.num_updates))
        return state, metrics, jax.tree.map(lambda field: field[(each.fault != 0).argmax()], each)

    def _init(self, key: Array) -> TrainState:
        key, env_key, network_key = random.split(key, 3)
        env_state, timestep = self._lanes().reset(env_key)
        memory = self.initial_carry(self.num_envs)
        params = initial_params(self._network(), network_key, timestep.obs, memory)
        optimizer = self._optimizer().init(params)
        state = TrainState(params, optimizer, env_state, timestep.obs, memory, key, jnp.int32(0))
        return self._placed(jaxenv.vary(state, self, key))

    def _update(self, state: TrainState) -> tuple[TrainState, Metrics, faults.First]:
        keys = random.split(state.key, (self.num_steps + 1, 2))
        (key, order_key), network = keys[0], self._network()
        done_share = jnp.minimum(jnp.float32(state.updates) / self.num_updates, 1)
        state, steps = self._collect(state, keys[1:], done_share)
        # Values come from `final_obs`, the true successor, so a time limit is bootstrapped through.
        outputs, after = network.apply(state.params, steps.obs, steps.extras["memory"])
        targets = self._all_targets(steps, outputs, network.apply(state.params, steps.final_obs, after)[0])
        rate = self.learning_rate * (1 - done_share if self.anneal_learning_rate else 1)
        (params, optimizer), losses = self._descend(state, steps, targets, rate, order_key)
        metrics, fault = _metrics.of_update(steps, params, state.updates)
        state = state._replace(params=params, optimizer=optimizer, key=key, updates=state.updates + 1)
        return self._placed(state), metrics | jax.tree.map(jnp.mean, losses), fault

    def _collect(
        self, state: TrainState, keys: Array, done_share: Array
    ) -> tuple[TrainState, jaxenv.Trajectory]:
        env, network = self._lanes(), self._network()

        def step(state: TrainState, keys: Array) -> tuple[TrainState, jaxenv.Trajectory]:
            outputs, memory = network.apply(state.params, state.obs, state.memory)
            action, choice = self._all_choose(outputs, state.obs, keys[0], done_share)
            env_state, result = env.step(keys[1], state.env_state, action)
            extras = {"choice": choice, "memory": state.memory}
            after = state._replace(env_state=env_state, obs=result.obs, memory=forget(memory, result.done))
            record = result._replace(obs=state.obs)._asdict()
            return after, jaxenv.Trajectory(**record, action=action, extras=extras)

        return jax.lax.scan(step, state, keys)

    def _descend(
        self, state: TrainState, steps: jaxenv.Trajectory, targets: Any, rate: Any, key: Array
    ) -> Any:
        # A minibatch is some moments of every lane. So no device needs another's lanes, and the minibatches
        # are the same on any number of devices. For a GRU the moments are consecutive.
        length = self.num_steps // self.num_minibatches
        if self.recurrent:
            starts = random.bits(key, (self.num_epochs, self.num_minibatches)).argsort() * length
            moments = starts[..., None] + jnp.arange(length)
        else:
            moments = random.bits(key, (self.num_epochs, self.num_steps)).argsort()
        batch = (steps.obs, steps.extras["memory"], steps.done, targets)

        def loss(params: Any, obs: Any, memory: Any, done: Array, targets: Any) -> tuple[Array, Metrics]:
            return self._total_loss(unroll(self._network(), params, obs, memory, done), obs, targets)

        def step(learned: Any, moments: Array) -> tuple[Any, Metrics]:
            (params, optimizer), minibatch = learned, jax.tree.map(lambda x: x[moments], batch)
            gradients, losses = jax.grad(loss, has_aux=True)(params, *minibatch)
            direction, optimizer = self._optimizer().update(gradients, optimizer)
            params = optax.apply_updates(params, jax.tree.map(lambda x: -rate * x, direction))
            return (params, optimizer), losses

        return jax.lax.scan(step, (state.params, state.optimizer), moments.reshape(-1, length))

    def _optimizer(self) -> optax.GradientTransformation:
        # On one flat vector, Adam is a few loops to compile and run, and not a few for each array.
        clip = optax.clip_by_global_norm(jnp.float32(self.max_grad_norm))
        return optax.flatten(optax.chain(clip, optax.scale_by_adam(eps=1e-5)))

    def _lanes(self) -> jaxenv.Env:
        env = jaxenv.make_vec(self._task, self.num_envs, sharding=_compiling.automatic(self.sharding))
        if self.normalize_rewards:
            env = wrappers.NormalizeReward(env, self.gamma)
        return wrappers.NormalizeObservation(env) if self._normalizes_observations() else env

    def _normalizes_observations(self) -> bool:
        observed = [team.observation_space for team in each(self._teams)]
        boxes = [
            part
            for space in observed
            for part, _ in parts(space, space.shape)
            if isinstance(part, spaces.Box)
        ]
        has_floats = any(jnp.issubdtype(box.dtype, jnp.floating) for box in boxes)
        return self.normalize_observations and has_floats and not any(map(is_picture, boxes))

    def _placed(self, state: TrainState) -> TrainState:
        return _compiling.placed(state, _compiling.automatic(self.sharding))


def _learned(state: TrainState) -> dict[str, Any]:
    """All that a policy needs."""
    normalizes = type(state.env_state).__name__ == "NormalizeObservationState"
    return {"params": state.params, "statistics": state.env_state.statistics if normalizes else None}


@faults.lenient
def _act(
    greedy: bool, learner: Learner, key: Array, obs: Any, memory: Any = None, *, params: Any, statistics: Any
) -> Any:
    _settings.check_observation(learner.env.single_observation_space, obs)
    if learner.recurrent and memory is None:
        raise TypeError("a recurrent policy needs its memory: pass carry=agent.initial_carry(batch_shape)")
    obs = by_team(flattened, teams_of(learner.env), obs) if learner.flatten_observations else obs
    obs = obs if statistics is None else statistics.normalize(obs)
    outputs, memory = learner._network().apply(params, obs, memory)
    if greedy:
        action = by_team(learner._best, learner._teams, outputs, obs)
    else:
        action = learner._all_choose(outputs, obs, key, 1)[0]
    return (action, memory) if learner.recurrent else action


_act_greedily, _act_as_in_training = functools.partial(_act, True), functools.partial(_act, False)
_train_with_a_bar = functools.partial(Learner._train, progress=True)
