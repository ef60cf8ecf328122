"""Loads the simulator's policy, and saves a smaller one that acts alike for it to load."""

import sys

import numpy as np

import policysearch as ps

large = ps.load(sys.argv[1])
states = np.random.default_rng(0).normal(0, [0.5, 0.5, 0.15, 0.5], (10_000, 4))
blank = ps.Policy(large.observation_space, large.action_space, hidden=(16,))
blank.fit(states, large(states)).save(sys.argv[2])
