"""rejax on gymnax, with the networks and settings of one of our learners."""

import flax.linen as nn
import gymnax
import jax.numpy as jnp
import rejax
from rejax.networks import EpsilonGreedyPolicy

from jaxenv import agents

_IDS = {"MinAtar/Breakout-v1": "Breakout-MinAtar"}


class FiveValues:
    """rejax was written for the step of gymnax 0.0.9, which had one flag for both kinds of end."""

    def __init__(self, env):
        self.reset, self._step, self.default_params = env.reset, env.step, env.default_params
        self.observation_space, self.action_space = env.observation_space, env.action_space

    def step(self, key, state, action, params):
        obs, state, reward, terminated, truncated, info = self._step(key, state, action, params)
        return obs, state, reward, terminated | truncated, info


class PictureQNetwork(nn.Module):
    """PQN's default network, in flax's stock layers."""

    hidden_sizes: tuple[int, ...]
    actions: int
    convolves: bool

    @nn.compact
    def __call__(self, x):
        x = (nn.relu(nn.Conv(16, (3, 3))(x)) if self.convolves else x).reshape(len(x), -1)
        for size in self.hidden_sizes:
            x = nn.relu(nn.LayerNorm()(nn.Dense(size)(x)))
        return nn.Dense(self.actions)(x)

    def take(self, obs, action):
        return jnp.take_along_axis(self(obs), action[:, None], axis=1)[:, 0]


def like(agent, id: str):
    """rejax has no falling learning rate and no n-step returns, so `agent` must have neither."""
    assert not getattr(agent, "anneal_learning_rate", False)
    assert getattr(agent, "n_step", 1) == 1
    names = (
        "num_envs",
        "learning_rate",
        "gamma",
        "max_grad_norm",
        "num_epochs",
        "num_minibatches",
        "gae_lambda",
    )
    names += "normalize_observations", "normalize_rewards", "buffer_size", "batch_size"
    settings = {name: getattr(agent, name) for name in names if hasattr(agent, name)}
    settings["env"] = FiveValues(gymnax.make(_IDS.get(id, id))[0])
    settings["total_timesteps"] = agent.num_updates * agent.num_envs * agent.num_steps
    if hasattr(agent, "epsilon_end"):
        settings |= {"eps_end": agent.epsilon_end, "exploration_fraction": agent.exploration_share}
    if isinstance(agent, agents.PPO):
        network = {"activation": "tanh", "hidden_layer_sizes": agent.hidden_sizes}
        weights = {
            "clip_eps": agent.clip_range,
            "vf_coef": agent.value_weight,
            "ent_coef": agent.entropy_weight,
        }
        return rejax.PPO.create(**settings, **weights, num_steps=agent.num_steps, agent_kwargs=network)
    if isinstance(agent, agents.PQN):
        shape = agent.hidden_sizes, agent.env.action_space.n, not agent.flatten_observations
        peer = rejax.PQN.create(**settings, num_steps=agent.num_steps, td_lambda=agent.q_lambda)
        return peer.replace(agent=EpsilonGreedyPolicy(PictureQNetwork)(*shape))
    # It learns after each step of its lanes, and then moves its target network once.
    epochs, rest = divmod(agent.gradient_steps, agent.num_steps)
    assert rest == 0
    settings |= {
        "num_epochs": epochs,
        "polyak": (1 - agent.tau) ** epochs,
        "fill_buffer": agent.learning_starts,
    }
    if isinstance(agent, agents.SAC):
        return rejax.SAC.create(**settings, hidden_layer_sizes=agent.hidden_sizes)
    assert agent.hidden_sizes == (64, 64)
    return rejax.DQN.create(**settings, agent_kwargs={"activation": "relu"})


def without_evaluations(peer):
    return peer.replace(
        eval_callback=lambda *_: (), eval_freq=peer.total_timesteps, skip_initial_evaluation=True
    )
