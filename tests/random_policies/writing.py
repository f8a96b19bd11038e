"""The source of a random policy, from a seed."""

import random
import re

from . import phrases

HEADER = """\
import math
import numpy as np
from scipy import special, stats
import fastbandit as fb
SCALE, STEPS, OPTIONS = 1.5, (0.25, 1.0, 4.0), {"c": 0.75}
WEIGHTS, GRID = np.array([0.25, 0.5, 1.0, 2.0, 4.0]), np.arange(15.0).reshape(5, 3) / 4
def small(x):
    return np.clip(np.nan_to_num(x * 1.0), -4, 4)
def positive(x):
    if x > 0:
        return x
def or_half(x):
    return 0.5 if x is None else x
def or_ones(x):
    return np.ones(5) if x is None else x
def pair(x, n):
    return x + 1, n - 1
def bump(values, k):
    values[k] += 1
    return values[k]
def digest(values):
    total = 0.0
    for x in values:
        total = 0.75 * total + (3.5 if x != x else min(max(x * 1.0, -1e6), 1e6))
    return total
"""
_CLASS = """\
@fb.policy
class mine:
    rate: float = 0.25
    size: int = 3
    mode = "fast"
    def twice(self, x):
        return x + x
"""
_SHOWN = {"n": "digest([or_half({})])", "N": "digest(or_ones({}))"}
_SHOWN |= {**dict.fromkeys("fibk", "digest([{}])"), **dict.fromkeys("AIMVL", "digest({})")}
_FRESH = {"A": "{} * 1", "I": "{} * 1", "M": "{}.copy()", "L": "list({})"}  # of its own, and so free to change


def _indented(lines):
    return [f"    {line}" for line in lines]


class Writer:
    def __init__(self, seed, leaves=phrases.LEAVES, expressions=phrases.EXPRESSIONS):
        self.random, self.leaves, self.expressions = random.Random(seed), leaves, expressions
        self.names = []  # each with its kind and whether it may be changed
        self.count, self.result = 0, "f"

    def variables(self, kind, changeable=False):
        return [name for name, own, free in self.names if own == kind and free >= changeable]

    def targets(self, sign, kind):
        return [name for name in self.variables(kind, True) if sign == "@" or "." not in name]

    def fill(self, phrase, depth):
        phrase = re.sub(r"([@$])(\w)", lambda found: self.random.choice(self.targets(*found.groups())), phrase)
        return re.sub(r"\{(\w)\}", lambda found: self.expression(found[1], depth - 1), phrase)

    def expression(self, kind, depth=2):
        if depth > 0 and self.random.random() < 0.6:
            return f"({self.fill(self.random.choice(self.expressions[kind]), depth)})"
        known = self.variables(kind)
        return f"({self.random.choice(known if known and self.random.random() < 0.6 else self.leaves[kind])})"

    def new_name(self, kind, changeable=True, prefix=""):
        self.count += 1
        self.names.append((f"{prefix}{kind}{self.count}", kind, changeable))
        return self.names[-1][0]

    def definition(self, kind):
        others = [name for name in self.variables(kind, True) if kind in _FRESH]
        if others and self.random.random() < 0.4:  # a second name for one array
            value = self.random.choice(others) + ("[::-1]" if self.random.random() < 0.5 else "")
        else:
            value = _FRESH.get(kind, "{}").format(self.expression(kind))
        return f"{self.new_name(kind)} = {value}"

    def simple(self):
        possible = [
            phrase
            for phrase in phrases.STATEMENTS
            if all(self.targets(*found) for found in re.findall(r"([@$])(\w)", phrase))
            and all(kind in self.leaves for kind in re.findall(r"\{(\w)\}", phrase))
            and ("pair" not in phrase or "A" in self.leaves)
        ]
        if possible and self.random.random() < 0.6:
            return self.fill(self.random.choice(possible), 2)
        return self.definition(self.random.choice(list(self.leaves)))

    def block(self, depth, in_loop=False, opening=lambda: None):
        """Now and then a name outlives its block, and so may be unset where it is read."""
        known, head = len(self.names), opening()
        lines = [line for _ in range(self.random.randint(1, 3)) for line in self.statement(depth, in_loop)]
        if self.random.random() < 0.98:
            del self.names[known:]
        return [head, *_indented(lines)]

    def loop_head(self):
        options = [("range({i} % 4)", "i"), ("range(run.n_arms)", "i"), ("STEPS", "f")]
        if "A" in self.leaves:
            options += [("{A}", "f"), ("{V}", "f"), ("enumerate({A})", "kf"), ("zip({A}, {I})", "fi")]
            options += [("range({i} % 5, -1, -2)", "i"), ("range(run.n_arms)", "k")]
        items, kinds = self.random.choice(options)
        items = self.fill(items, 2)
        return f"for {', '.join(self.new_name(kind, False) for kind in kinds)} in {items}:"

    def statement(self, depth, in_loop):
        roll = self.random.random() if depth else 1
        if roll < 0.2:
            lines = self.block(depth - 1, in_loop, lambda: f"if {self.expression('b')}:")
            for word, chance in ((f"elif {self.expression('b', 1)}:", 0.2), ("else:", 0.5)):
                if self.random.random() < chance:
                    lines += self.block(depth - 1, in_loop, lambda word=word: word)
            return lines
        if roll < 0.32:
            otherwise = self.block(0, in_loop, lambda: "else:") if self.random.random() < 0.1 else []
            return self.block(depth - 1, True, self.loop_head) + otherwise
        if roll < 0.37:
            test, steps = self.expression("b"), self.new_name("i", False)
            head, *body = self.block(depth - 1, True, lambda: f"while {steps} < 3 and {test}:")
            return [f"{steps} = 0", head, f"    {steps} += 1", *body]
        if self.random.random() < (0.3 if in_loop else 0.05):
            leaving = ["break", "continue"] * 2 * in_loop + [f"return {self.returned()}"]
            return [f"if {self.expression('b')}:", f"    {self.random.choice(leaving)}"]
        return [self.simple()]

    def returned(self):
        if self.result != "f":
            return "" if self.result is None else self.expression(self.result)
        if "A" not in self.leaves:
            return " + ".join([self.expression("f"), *self.variables("f")[-2:]])
        shown = self.random.sample(self.names, min(len(self.names), 5))
        return " + ".join(["0.0", *(_SHOWN[kind].format(name) for name, kind, _ in shown)])

    def function(self, head, result, statements, arguments=()):
        known, self.result = len(self.names), result
        self.names += [(name, kind, False) for name, kind in arguments]
        lines = [line for _ in range(statements) for line in self.statement(2, False)]
        lines.append(f"return {self.returned()}")
        del self.names[known:]
        return [head, *_indented(lines)]


def _class_source(*methods):
    return HEADER + _CLASS + "\n".join(_indented(line for method in methods for line in method)) + "\n"


def _with_state(writer, kinds):
    firsts = {"f": "0.5", "i": "0", "b": "False", "n": "None", "A": "np.zeros(run.n_arms)", "L": "[0.0, 1.0]"}
    firsts |= {"I": "np.arange(run.n_arms)", "M": "np.zeros(run.n_arms, bool)", "N": "None"}
    lines = [f"{writer.new_name(kind, prefix='self.')} = {firsts[kind]}" for kind in kinds]
    return ["def start(self, run, rng):", *_indented(lines)]


def general_policy(seed):
    """Its `choose` returns a digest of its variables, in place of an arm."""
    writer = Writer(seed)
    start = _with_state(writer, writer.random.choices("ffibnAAIMLN", k=3))
    kind = writer.random.choice("fnkA")
    helper = writer.function("def helper(self, arms, run, rng, x):", kind, 1, [("x", "f")])
    writer.expressions = writer.expressions | {
        kind: [*writer.expressions[kind], *["self.helper(arms, run, rng, {f})"] * (len(writer.expressions[kind]) // 4)]
    }
    choose = writer.function("def choose(self, arms, run, rng):", "f", 4)
    update = writer.function("def update(self, arm, reward, arms, run, rng):", None, 2, [("arm", "k"), ("reward", "f")])
    return _class_source(start, helper, choose, update)


def index_policy(seed):
    writer = Writer(seed, phrases.INDEX_LEAVES, phrases.INDEX_EXPRESSIONS)
    if writer.random.random() < 0.3:
        writer.leaves = writer.leaves | {"f": [*writer.leaves["f"], writer.random.choice(phrases.INDEX_EDGES)]}
    return HEADER + "@fb.index_policy\n" + "\n".join(writer.function("def mine(arm, run, c=2.0):", "f", 3)) + "\n"


def showing(listed):
    """A policy that works out each of these expressions, or carries out each statement (kind None)."""
    writer = Writer(0)
    writer.leaves = writer.leaves | {kind: [*found[len(found) // 2 :]] for kind, found in writer.leaves.items()}
    lines = ["total = 0.0", *(writer.definition(kind) for kind in "fibnAIMLN" if listed[0][0] is None)]
    for kind, phrase in listed:
        filled = writer.fill(phrase, 1)
        lines.append(f"total += {_SHOWN[kind].format(f'({filled})')}" if kind else filled)
    shown = [_SHOWN[kind].format(name) for name, kind, _ in writer.names]
    return _class_source(
        ["def choose(self, arms, run, rng):", *_indented([*lines, f"return {' + '.join(['total', *shown])}"])]
    )
