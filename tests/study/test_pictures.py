import gymnasium
import numpy as np
import pytest

import policysearch as ps
from policysearch.cli import main
from support import in_chromium

TASK = "policysearch/LinearQuadratic-v0"


def panel(figure, index):
    return figure.axes[index].collections[0].get_array()


def test_a_policys_picture_has_its_actions_and_the_return_that_it_earns():
    env = ps.make(TASK)
    policy = ps.Policy(env.observation_space, env.action_space, "linear")
    policy = policy.with_parameters([-0.5, 0, 0, -0.5, 0, 0])
    figure = ps.plot_policy(policy, TASK, limits=[(-1, 1), (0, 4)], gamma=0.9)
    x, y = np.meshgrid(np.linspace(-1, 1, 81), np.linspace(0, 4, 81))
    value = -((0.9 + 0.1 / 4) * x**2 + (0.1 + 0.9 / 4) * y**2) / (1 - 0.9 / 4)
    for index, expected in enumerate([-x / 2, -y / 2, value]):
        np.testing.assert_allclose(panel(figure, index), expected, atol=1e-5)
    with pytest.raises(ValueError, match="two places"):
        ps.plot_policy(policy, TASK, axes=(0, 2))


def test_on_a_python_environment_the_plane_is_of_observations():
    env = gymnasium.make("CartPole-v1")
    figure = ps.plot_policy(
        ps.PPO(env).policy, env, axes=(2, 3), at=[7, 0, 0, 0], value=lambda x: x[:, 0]
    )
    assert figure.axes[0].get_xlabel() == "observation[2]"
    assert np.all(panel(figure, 1) == 7)


def test_trajectories_are_drawn_as_they_went():
    log = ps.record(ps.PPO("Pendulum-v1").policy, "Pendulum-v1", 3, max_steps=9)
    figure = ps.plot_trajectories(log, episodes=2)
    assert [len(axes.lines) for axes in figure.axes] == [2] * 4
    np.testing.assert_array_equal(figure.axes[2].lines[1].get_ydata(), log.observations[9:18, 2])


def test_things_show_in_a_notebook():
    agent = ps.PPO("Pendulum-v1")
    agent._task.env_id = "<i>"
    assert "learning_rate" in agent._repr_html_()
    for shown in (agent._repr_html_(), agent.policy._repr_html_()):
        assert "&lt;i&gt;" in shown
    plan = ps.control.ddp(TASK, ps.control.reward_cost(TASK), [1, 1], horizon=5)
    assert "data:image/png" in plan._repr_html_()
    assert plan.plot()._repr_png_().startswith(b"\x89PNG")


def test_a_run_has_a_page_that_needs_nothing_else(tmp_path):
    run = tmp_path / "<b>run"
    assert main(["train", "MountainCar-v0", "--steps", "9k", "--out", str(run)]) == 0
    assert main(["report", str(run)]) == 0
    tags, texts = in_chromium(run / "report.html")
    assert tags.count("img") == 3
    assert {"<b>run", "learning_rate"} <= set(texts)
    assert main(["report", str(tmp_path)]) == 2
