"""Policies as a NumPy user writes them at the first attempt."""

import math

import numpy as np
from scipy import special, stats

import fastbandit as fb


def kl(p, q):
    p, q = np.clip(p, 1e-12, 1 - 1e-12), np.clip(q, 1e-12, 1 - 1e-12)
    return p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))


class ucb:
    def choose(self, arms, run, rng):
        if np.any(arms.pulls == 0):
            return np.argmin(arms.pulls)
        return rng.argmax(arms.mean + np.sqrt(2 * np.log(run.t) / arms.pulls))


class thompson:
    def choose(self, arms, run, rng):
        return np.argmax(rng.beta(1 + arms.total, 1 + arms.pulls - arms.total))


class kl_sampling:
    def choose(self, arms, run, rng):
        if run.t < run.n_arms:
            return int(run.t)
        weights = np.exp(-arms.pulls * kl(arms.mean, arms.mean.max()))
        return rng.choice(run.n_arms, p=weights / weights.sum())


class epsilon_thompson:
    epsilon: float = 0.1

    def choose(self, arms, run, rng):
        draws = [rng.beta(1 + s, 1 + n - s) for s, n in zip(arms.total, arms.pulls)]  # noqa: B905
        return rng.argmax(np.where(rng.random(run.n_arms) < self.epsilon, draws, arms.mean))


class discounted:
    gamma: float = 0.99
    n = fb.per_arm()
    s = fb.per_arm()

    def choose(self, arms, run, rng):
        if run.t < run.n_arms:
            return int(run.t)
        return max(
            range(run.n_arms), key=lambda k: self.s[k] / self.n[k] + math.sqrt(math.log(self.n.sum()) / self.n[k])
        )

    def update(self, arm, reward, arms, run, rng):
        self.n *= self.gamma
        self.s *= self.gamma
        self.n[arm] += 1
        self.s[arm] += reward


class sliding_window:
    tau: int = 200

    def start(self, run, rng):
        self.played, self.paid = np.zeros(self.tau, dtype=int), np.zeros(self.tau)
        self.n, self.s = np.zeros(run.n_arms), np.zeros(run.n_arms)

    def choose(self, arms, run, rng):
        unseen = np.flatnonzero(self.n == 0)
        if len(unseen):
            return rng.choice(unseen)
        return rng.argmax(self.s / self.n + np.sqrt(0.6 * np.log(min(run.t, self.tau)) / self.n))

    def update(self, arm, reward, arms, run, rng):
        i = int(run.t) % self.tau
        if run.t > self.tau:
            self.n[self.played[i]] -= 1
            self.s[self.played[i]] -= self.paid[i]
        self.played[i], self.paid[i] = arm, reward
        self.n[arm] += 1
        self.s[arm] += reward


def knowledge_gradient(arm, run):
    s = math.sqrt(1 / arm.pulls - 1 / (arm.pulls + 1))
    z = -abs(arm.mean - run.best_mean) / s
    return arm.mean + (run.horizon - run.t) * s * (z * stats.norm.cdf(z) + stats.norm.pdf(z))


def quantile(arm, run):
    return special.betaincinv(1 + arm.total, 1 + arm.pulls - arm.total, 1 - 1 / run.t)


def perturbed(arm, run, rng):
    return arm.mean + rng.standard_normal() / math.sqrt(arm.pulls)


def doubling(arm, run):
    return arm.mean + math.sqrt(math.log2(run.t) / 2 ** math.floor(math.log2(arm.pulls)))


POLICIES = {
    **{
        cls.__name__: fb.policy(cls)
        for cls in (ucb, thompson, kl_sampling, epsilon_thompson, discounted, sliding_window)
    },
    **{index.__name__: fb.index_policy(index) for index in (knowledge_gradient, quantile, perturbed, doubling)},
}
