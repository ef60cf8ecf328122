import functools
import sys

import gymnasium
import mujoco
import numpy as np
import pytest
from scipy import stats

import policysearch as ps
from policysearch._mujoco import TWINS
from support import bits, box

SLIDER = """<mujoco>
  <option timestep="0.01" gravity="0 0 0"/>
  <worldbody><body>
    <joint name="x" type="slide" axis="1 0 0" range="-2 2" {joint}/>
    <geom size="0.1" mass="2"/><site name="tip" pos="0.5 0 0"/>
  </body></worldbody>
  <actuator><motor joint="x" gear="3" ctrlrange="-4 4"/></actuator>
  <sensor><jointvel joint="x"/></sensor>
</mujoco>"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Gymnasium's own tasks leave a log


def reward(data, action):
    if data.qpos[0] < -1.9:
        raise ValueError("off the table")
    return data.site_xpos[0, 0] + 10 * data.sensordata[0], data.qpos[0] > 1.5


def slider(joint="", **options):
    return ps.System.from_mujoco(SLIDER.format(joint=joint), reward, max_steps=300, **options)


@pytest.mark.parametrize("task", TWINS)
def test_a_twin_starts_and_steps_as_gymnasium_does(task):
    ours, theirs = ps.make(task), gymnasium.make(task)
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    assert ours.spec.max_episode_steps == theirs.spec.max_episode_steps
    inner, random = theirs.unwrapped, np.random.default_rng(0)
    for seed in range(3):
        first, _ = ours.reset(seed=seed)
        theirs.reset()
        inner.set_state(*np.split(ours.state, [inner.model.nq]))
        np.testing.assert_array_equal(first, inner._get_obs())
        for action in random.uniform(-1.3, 1.3, (150, *ours.action_space.shape)):
            got, wanted = ours.step(action), theirs.step(action)
            np.testing.assert_allclose(np.append(*got[:2]), np.append(*wanted[:2]), atol=1e-12)
            assert got[2:4] == wanted[2:4]
            if any(got[2:4]):
                break

    envs = ps.make_vec(task, 600)
    envs.reset(seed=0)
    starts = [(theirs.reset(seed=seed), inner.state_vector())[1] for seed in range(600)]
    assert stats.ks_2samp(envs.state, starts, method="asymp").pvalue.min() > 1e-4


@pytest.mark.parametrize(
    ("cls", "task", "options"),
    [
        (ps.PPO, "Ant-v5", {"num_envs": 5, "rollout_steps": 30}),
        (ps.PPO, "Hopper-v5", {"num_envs": 19, "rollout_steps": 30}),
        (ps.ARS, "Hopper-v5", {"population": 6}),
        (ps.MDGPS, "Reacher-v5", {"episodes_per_update": 3, "supervised_steps": 5}),
    ],
)
def test_results_are_the_same_on_any_threads_and_after_a_load(cls, task, options):
    whole, broken = (cls(task, threads=threads, **options) for threads in (1, 7))
    whole.learn(iterations=2)
    broken.learn(iterations=1)
    broken.save("agent")
    resumed = ps.load("agent", threads=2)
    resumed.learn(iterations=1)
    assert bits(resumed) == bits(whole)


def test_a_plan_balances_gymnasiums_pole():
    start = np.array([0.2, 0.15, 0, 0])
    cost = ps.control.Quadratic(np.diag([1, 10, 0.1, 0.1]), 0.1)
    plan = ps.control.ddp("InvertedPendulum-v5", cost, start, horizon=100, limits=(-3, 3))
    env, controller = gymnasium.make("InvertedPendulum-v5"), plan.to_policy().controller()
    env.reset()
    env.unwrapped.set_state(start[:2], start[2:])
    for _ in range(100):
        start = env.step(controller(start))[0]
    assert plan.converged
    assert abs(start).max() < 0.05


@pytest.mark.parametrize("task", ["Swimmer-v5", "HalfCheetah-v5", "Hopper-v5", "Ant-v5"])
def test_a_plan_on_the_tasks_own_reward_gains(task):
    env = ps.make(task)
    env.reset(seed=0)
    solve = functools.partial(
        ps.control.ddp, task, ps.control.reward_cost(task), env.state, horizon=6, limits=(-1, 1)
    )
    plan = solve(iterations=3)
    earned = sum(env.step(control)[1] for control in plan.controls)
    env.reset(seed=0)
    assert earned == pytest.approx(-plan.cost, abs=0.05)
    assert earned > 0.3 + sum(env.step(0 * control)[1] for control in plan.controls)


def test_guided_search_learns_to_reach():
    agent = ps.MDGPS("Reacher-v5")
    before = ps.evaluate(agent.policy, "Reacher-v5").mean
    agent.learn(iterations=4)
    assert before < -10 < -8.5 < ps.evaluate(agent.policy, "Reacher-v5").mean


def test_a_users_functions_see_the_state_after_the_step():
    def reset(data, noise):
        data.qpos[0], data.qvel[0] = 1, noise[2]

    def observe(data, observation):
        observation[0], observation[1] = data.xpos[1, 0], data.qvel[0]

    env = ps.make(
        slider(
            reset=reset,
            observe=observe,
            observation_space=box(2, -9, 9, float),
            noise_size=3,
            frame_skip=5,
        )
    )
    (place, speed), _ = env.reset(seed=0)
    assert place == 1
    assert speed != 0
    while place <= 1.5:
        seen, earned, terminated, *_ = env.step([9])
        for _ in range(5):
            speed += 0.01 * 3 * 4 / 2
            place += 0.01 * speed
        np.testing.assert_allclose([*seen, earned], [place, speed, place + 0.5 + 10 * speed])
        assert terminated == (place > 1.5)
    env.state = [-1.95, -1]
    with pytest.raises(ValueError, match="off the table"):
        env.step([0])


def test_pd_gains_act_at_every_timestep_within_the_motors_limit():
    system = slider(pd_gains=(40, 6), frame_skip=4)
    assert system.action_space == box(1, -2, 2)
    env = ps.make(system)
    (place, speed), _ = env.reset(seed=0)
    for _ in range(30):
        for _ in range(4):
            speed += 0.01 * np.clip(40 * (0.9 - place) - 6 * speed, -12, 12) / 2
            place += 0.01 * speed
        np.testing.assert_allclose(env.step([0.9])[0], [place, speed], atol=1e-9)


@pytest.mark.parametrize("frame_skip", [1, 50])
def test_unstable_physics_is_reported_and_never_learned_from(frame_skip, tmp_path, capfd):
    model = mujoco.MjModel.from_xml_string(SLIDER.format(joint='stiffness="1e8" limited="false"'))
    system = ps.System.from_mujoco(model, lambda data, action: 1.0, frame_skip=frame_skip)
    agent = ps.PPO(system)
    before = agent.policy.parameters
    for _ in range(2):
        with pytest.raises(
            ps.NumericalError, match=r"lower the timestep.* environment \d+, at step"
        ):
            agent.learn(iterations=1)
    np.testing.assert_array_equal(agent.policy.parameters, before)
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")
    agent.save("agent")
    assert np.isnan(ps.control.dynamics(system)([1, 0], [0])).all()


def test_an_error_inside_mujoco_does_not_end_the_process():
    balls = "".join(
        f'<body pos="0 0 {i / 99}"><freejoint/><geom size="1"/></body>' for i in range(9)
    )
    text = SLIDER.format(joint="").replace("</worldbody>", balls + "</worldbody>")
    model = text.replace("<option", '<size memory="30K"/><option')
    with pytest.raises(ps.NumericalError, match="memory"):
        ps.PPO(ps.System.from_mujoco(model, lambda data, action: 1.0)).learn(iterations=1)


def test_a_bad_model_is_named(tmp_path, monkeypatch):
    (tmp_path / "arm.xml").write_text(SLIDER.format(joint='dampnig="1"'))
    for model, options, text in [
        ("arm.xml", {}, r"(?s)cannot load arm\.xml.*dampnig.*line 4"),
        ("<mujoco><worldbody>", {}, "cannot load the XML"),
        ("<mujoco/>", {}, "actuator"),
        ("leg.xml", {}, "no file 'leg.xml'"),
        (SLIDER.format(joint=""), {"pd_gains": ([1, 2], 1)}, "each one number or 1"),
        (SLIDER.format(joint="").replace("<motor", "<position"), {"pd_gains": (1, 1)}, "motors"),
    ]:
        with pytest.raises((ValueError, FileNotFoundError), match=text):
            ps.System.from_mujoco(model, reward, **options)
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(ImportError, match="pip install mujoco"):
        ps.System.from_mujoco("arm.xml", reward)
