"""The rules of `tests/first_attempts.py`, on Bernoulli arms."""

import math

import numpy as np

from . import indexes, posteriors
from .loop import Rule, best_mean, by_index, by_weight, jit, largest


@jit
def _kl(p, q):
    p, q = min(max(p, 1e-12), 1 - 1e-12), min(max(q, 1e-12), 1 - 1e-12)
    return p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q))


def kl_sampling(family):
    @jit
    def choose(arms, run, rng):
        if run.t < len(arms):
            return int(run.t)
        best = best_mean(arms)
        for arm in arms:
            arm.weight = math.exp(-arm.pulls * _kl(arm.mean, best))
        return by_weight(arms, run, rng)

    return Rule(choose)


def epsilon_thompson(family):
    @jit
    def score(arm, arms, run, rng):
        draw = rng.beta(1 + arm.total, 1 + arm.pulls - arm.total)  # for every arm, as the rule is written
        return draw if rng.random() < 0.1 else arm.mean

    return Rule(largest(score))


def discounted(family):
    @jit
    def choose(arms, run, rng):
        if run.t < len(arms):
            return int(run.t)
        count = 0.0
        for arm in arms:
            count += arm.weight
        level, best, chosen = math.log(count), -math.inf, 0
        for k in range(len(arms)):
            value = arms[k].score / arms[k].weight + math.sqrt(level / arms[k].weight)
            if value > best:
                best, chosen = value, k
        return chosen

    @jit
    def update(arms, run, played, reward, rng):
        for arm in arms:
            arm.weight *= 0.99
            arm.score *= 0.99
        arms[played].weight += 1
        arms[played].score += reward

    return Rule(choose, update)


def sliding_window(family, tau=200):
    @jit
    def index(arm, arms, run, rng):
        return arm.score / arm.weight + math.sqrt(0.6 * run.log_t / arm.weight) if arm.weight else math.inf

    pick = largest(index)

    @jit
    def choose(arms, run, rng, window):
        run.log_t = math.log(min(run.t, tau))
        return pick(arms, run, rng)

    @jit
    def update(arms, run, played, reward, rng, window):
        place = int(run.t) % tau
        if run.t > tau:
            arms[int(window[place, 0])].weight -= 1
            arms[int(window[place, 0])].score -= window[place, 1]
        window[place, 0], window[place, 1] = played, reward
        arms[played].weight += 1
        arms[played].score += reward

    return Rule(choose, update, memory=lambda horizon, n_arms: np.zeros((tau, 2)))


def knowledge_gradient(family):
    @jit
    def index(arm, arms, run, rng):
        s = math.sqrt(1 / arm.pulls - 1 / (arm.pulls + 1))
        z = -abs(arm.mean - run.best_mean) / s
        gain = z * math.erfc(-z / math.sqrt(2)) / 2 + math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        return arm.mean + (run.horizon - run.t) * s * gain

    pick = largest(index, unplayed_first=True)

    @jit
    def choose(arms, run, rng):
        run.best_mean = best_mean(arms)
        return pick(arms, run, rng)

    return Rule(choose)


def quantile(family):
    beta = posteriors.special("betaincinv", 3)
    index = jit(lambda arm, arms, run, rng: beta(1 + arm.total, 1 + arm.pulls - arm.total, 1 - 1 / run.t))
    return Rule(largest(index, unplayed_first=True))


def perturbed(family):
    index = jit(lambda arm, arms, run, rng: arm.mean + rng.standard_normal() / math.sqrt(arm.pulls))
    return Rule(largest(index, unplayed_first=True))


def doubling(family):
    @jit
    def index(arm, arms, run, rng):
        return arm.mean + math.sqrt(run.log_t / math.log(2) / (1 << int(math.log2(arm.pulls))))

    return Rule(by_index(index))


_OWN = (kl_sampling, epsilon_thompson, discounted, sliding_window, knowledge_gradient, quantile, perturbed, doubling)
_TWINS = {"ucb": indexes.ucb1, "thompson": posteriors.thompson} | {twin.__name__: twin for twin in _OWN}
TWINS = {f"attempt_{name}": twin for name, twin in _TWINS.items()}
