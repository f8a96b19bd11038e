"""The expressions and statements that random policies are made of.

A letter in braces stands for an expression: f a float, i an integer, b a truth value, k an arm, n a float or None,
A an array of floats over the arms, I of integers, M of truth values, V of floats with any length, L a list of floats,
N an array over the arms or None.
A letter after @ stands for a variable of that kind which may be changed, and after $ for a local one: to bind an
attribute of `self` to an array that has another name would send the policy to CPython, with nothing to compare.
"""


def _rounded(*phrases):
    """These differ from CPython in their last bits, which must not reach a comparison."""
    return [f"np.rint({phrase} * 4096) / 4096" for phrase in phrases]


def _lines(text):
    return [phrase.strip() for line in text.strip().splitlines() for phrase in line.split(" ; ")]


LEAVES = {
    "f": _lines("0.5 ; -1.25 ; 3.0 ; 0.0 ; run.t ; run.horizon ; arms.mean[0] ; arms.total[-1] ; self.rate ; SCALE"),
    "i": _lines("0 ; 1 ; 2 ; -3 ; 7 ; run.n_arms ; int(run.t) ; int(arms.pulls[1]) ; self.size"),
    "b": _lines("True ; arms.mean[0] > 0.4 ; arms.pulls[1] < arms.pulls[2] ; run.t % 2 == 0 ; arms.total[3] == 0"),
    "k": _lines("0 ; -1 ; 2 ; np.argmax(arms.total) ; int(run.t) % run.n_arms ; arms.pulls.argmin()"),
    "n": _lines("None ; None if arms.pulls[0] < 2 else arms.mean[0]"),
    "A": _lines("arms.mean ; arms.total ; arms.pulls ; arms.variance ; WEIGHTS ; np.ones(run.n_arms)"),
    "I": _lines("np.arange(run.n_arms) ; arms.pulls.astype(int) ; np.zeros(run.n_arms, dtype=int)"),
    "M": _lines("arms.pulls > 1 ; arms.mean >= 0.5"),
    "V": _lines("arms.history(0) ; arms.total[1:]"),
    "L": _lines("[0.5, 2.0] ; list(arms.mean)"),
    "N": _lines("None ; None if arms.pulls[1] < 2 else arms.total + 1"),
}

EXPRESSIONS = {
    "f": _lines("""
        {f} + {f} ; {f} - {f} ; {f} * {f} ; {f} / (1 + abs({f})) ; -{f} ; {f} + {i} ; {i} / 4 ; {f} * {b} ; {f} ** 2
        np.divide({f}, {f}) ; {f} % 1.5 ; {f} // 0.75 ; {f} % -2 ; {f} if {b} else {f} ; {f} if {b} else {i} * 1.0
        min({f}, {f}) ; max({f}, {f}, {f}) ; math.sqrt(abs({f})) ; float({i}) ; float({b}) ; math.fabs({f})
        {f} or {f} ; {f} and {f} ; {n} or 0.25 ; or_half({n}) ; np.floor({f}) ; np.ceil({f}) ; np.rint({f})
        np.trunc({f}) ; math.fmax({f}, {f}) ; math.fmin({f}, {i})
        np.maximum({f}, {f}) ; np.minimum({f}, {i}) ; np.clip({f}, -2, 3) ; np.sign({f}) ; np.round({f}, 1)
        {A}[{k}] ; {A}.sum() ; {A}.max() ; np.min({A}) ; {A}.mean() ; np.median({A}) ; np.prod({A}) ; np.ptp({A})
        {V}.sum() ; np.append({V}, 1.0).max() ; np.median(np.append({V}, {f})) ; max({V}, default=0.5) ; np.nansum({A})
        max({A}) ; min({L}) ; {L}[-1] ; sorted({L})[0] ; GRID[{k}, {i} % 3] ; GRID[{k}][1] ; STEPS[{i} % 3]
        OPTIONS["c"]
        max(x * 2 for x in {A}) ; min((x for x in {A} if x > 0.5), default=2.0) ; max({A}, key=lambda x: -abs(x - 1))
        (lambda x, y=2: x * y)({f}) ; pair({f}, {i})[0] ; np.outer({A}, {A})[{k}, {k}] ; np.where({b}, {f}, {i}) + 0.0
        rng.random() ; rng.uniform(-1, 2) ; rng.normal(1, 2) ; rng.beta(1 + arms.total[0], 2) ; rng.choice({A}, 2)[1]
        2.0 ** ({i} % 5 - 2) ; divmod({f}, 2.5)[1] ; np.nanmax({A}) ; np.nan_to_num({f}, posinf=3.0, neginf=-3.0)
        1.0 if self.mode == "fast" else 2.0 ; 1.0 if ("a" if {b} else "b") == "a" else {f} ; self.twice({f})
    """)
    + _rounded(
        *_lines("""
        math.log(1 + small({f}) ** 2) ; math.exp(small({f})) ; np.log2(2 + abs(small({f}))) ; math.log10(run.t + 1)
        np.log(small({f})) ; np.log1p(abs(small({f}))) ; np.expm1(small({f})) ; abs(small({f})) ** 0.3 ; small({f}) ** 3
        math.erf(small({f})) ; special.ndtr(small({f})) ; stats.norm.pdf(small({f}), 1, 2) ; math.tanh(small({f}))
        stats.norm.ppf(1 / (2 + abs(small({f})))) ; special.gammaln(1 + abs(small({f}))) ; special.expit(small({f}))
        small({A}).std() ; np.var(small({A}), ddof=1) ; small({A}) @ small({A}) ; np.quantile(small({A}), 0.3)
        special.logsumexp(small({A})) ; np.average(small({A}), weights=WEIGHTS) ; np.linalg.norm(small({A}))
        sum(x * y for x, y in zip(small({A}), WEIGHTS)) ; sum(k * x for k, x in enumerate(small({A}), 1))
        math.log(5 + small({f}), 3) ; np.logaddexp(small({f}), 1.0) ; special.xlogy(abs(small({f})), 2.0)
        run.kl(abs(small({f})) / 5, 0.5) ; math.fsum(small({A})) ; np.percentile(small({A}), 80)
        """)
    ),
    "i": _lines("""
        {i} + {i} ; {i} - {i} ; {i} * {i} % 97 ; {i} // 3 ; {i} % 5 ; {i} % -4 ; {i} // -2 ; -{i} ; abs({i}) ; ~{i}
        {i} & 6 ; {i} | {i} ; {i} ^ 5 ; {i} >> 1 ; 1 << {i} % 9 ; 2 ** ({i} % 6) ; ({i} % 7) ** 2 ; {i} + {b} ; {k}
        int(small({f})) ; round(small({f})) ; math.floor(small({f})) ; math.ceil(small({f})) ; int({b})
        {i} if {b} else {i} ; min({i}, {i}) ; max({i}, 2) ; {i} or 3 ; len({V}) ; len({L}) ; {V}.size ; {A}.shape[0]
        {M}.sum() ; np.count_nonzero({M}) ; {I}.sum() ; {I}.max() ; {I}[{k}] ; sum(1 for x in {A} if x > 0.5)
        np.searchsorted(np.sort({A}), {f}) ; np.searchsorted(WEIGHTS, {f}, side="right") ; len(np.flatnonzero({M}))
        sum(range({i} % 6)) ; sum(k * j for k in range(3) for j in range(k, {i} % 5)) ; len(range({i}, 9, 2))
        rng.integers(-2, 5) ; rng.binomial(5, 0.3) ; rng.poisson(2.0) ; {L}.count(0.5) ; pair({f}, {i})[1]
    """),
    "b": _lines("""
        {f} < {f} ; {f} >= {f} ; {f} == {f} ; {f} != {i} ; {i} > {i} ; {i} == {i} ; {f} < {f} <= {f} ; not {b} ; not {f}
        {b} and {b} ; {b} or {b} ; {b} & {b} ; {b} ^ {b} ; {n} is None ; {n} is not None ; bool({n}) ; {n} == 0.5
        {M}.any() ; np.all({M}) ; {M}[{k}] ; any(x > 1 for x in {A}) ; all(x >= 0 for x in {L}) ; {i} in (1, 2, 5)
        {f} in {A} ; {i} not in range(3) ; math.isnan({f}) ; np.isfinite({f}) ; ({i}, {f}) < ({i}, {f}) ; bool({i})
        math.isclose({f}, {f}) ; rng.random() < 0.3 ; bool([x for x in {A} if x > 1])
    """),
    "k": _lines("""
        np.argmax({A}) ; {A}.argmin() ; np.argmax({M}) ; {i} % run.n_arms ; {k} if {b} else {k} ; rng.argmax(small({A}))
        max(range(run.n_arms), key=lambda k: WEIGHTS[k] * arms.mean[k]) ; np.argsort({A}, kind="stable")[{k}]
        rng.integers(run.n_arms) ; rng.choice(run.n_arms, p=WEIGHTS / WEIGHTS.sum()) ; rng.choice(1 + arms.pulls)
        rng.choice(np.flatnonzero(arms.pulls == arms.pulls.min())) ; list(arms.mean).index(max(arms.mean))
        sorted(range(run.n_arms), key=lambda k: arms.total[k], reverse=True)[1] ; np.where(arms.pulls >= 0)[0][{k}]
        max(enumerate(arms.total), key=lambda item: item[1])[0] ; max((x, k) for k, x in enumerate(arms.mean))[1]
    """),
    "n": _lines("{f} ; None if {b} else {f} ; {n} if {b} else {n} ; positive({f})"),
    "A": _lines("""
        {A} + {A} ; {A} * {f} ; {f} - {A} ; {A} / (1 + np.abs({A})) ; {A} / {A} ; -{A} ; {A} ** 2 ; {A} * {M} ; {I} / 2
        {A} % 2 ; {A} // 0.5 ; np.where({M}, {A}, {f}) ; np.maximum({A}, {A}) ; np.clip({A}, 0, 1) ; np.sqrt(abs({A}))
        {A}[::-1] ; {A}[{I} % run.n_arms] ; np.sort({A}) ; np.cumsum({A}) ; {A}.copy() ; {I}.astype(float) ; {A} + {I}
        np.full(run.n_arms, {f}) ; np.zeros_like({A}) ; np.roll({A}, {i}) ; np.floor({A}) ; {A} if {b} else {A}
        np.array([x + 1 for x in {A}]) ; np.array([{f} + k for k in range(run.n_arms)]) ; GRID[:, {i} % 3]
        np.array([1.0, {f}, {i}, 0.5, {f}]) ; np.concatenate(({A}[2:], {A}[:2])) ; np.linspace(0, 2, run.n_arms)
        ({A}[:, None] * GRID).sum(axis=1) ; np.outer({A}, {A}).max(axis=0) ; np.eye(run.n_arms)[{k}] ; np.square({A})
        np.append(np.delete({A}, {k}), {f}) ; np.append(np.diff({A}), 0.0) ; np.flip({A}) ; GRID.T[1] ; or_ones({N})
        np.diag(np.diag({A})) ; self.twice({A})
        rng.random(run.n_arms) ; rng.normal(small({A}), 1) ; rng.permutation({A}) ; rng.gamma(1 + arms.pulls)
    """)
    + _rounded("np.exp(small({A}))", "np.log(1 + arms.pulls)", "special.softmax(small({A}))", "rng.dirichlet(WEIGHTS)")
    + _rounded("stats.norm.cdf(small({A}))", "GRID @ GRID[{k}]", "2.0 ** small({A})"),
    "N": _lines("{A} * 1 ; None if {b} else {A} * 2"),
    "I": _lines("""
        {I} + {i} ; {I} * {I} % 11 ; {I} // 2 ; -{I} ; {M}.astype(int) ; {M} * 2 ; np.where({M}, {I}, {i}) ; {I}[::-1]
        np.argsort({A}, kind="stable") ; small({A}).astype(int) ; np.cumsum({M}) ; np.minimum({I}, 3) ; np.sort({I})
        np.full(run.n_arms, {i}) ; rng.permutation(run.n_arms) ; rng.integers(0, 4, size=run.n_arms) ; np.abs({I})
    """),
    "M": _lines("""
        {A} > {A} ; {A} <= {f} ; {I} == {i} ; ~{M} ; {M} & {M} ; {M} | {b} ; np.isnan({A}) ; np.logical_or({M}, {A})
        np.isclose({A}, {A}) ; np.ones(run.n_arms, dtype=bool) ; {A}.astype(bool)
    """),
    "V": _lines("""
        {A}[{M}] ; {A}[{i} :] ; {A}[: {i}] ; {A}[{i} : {i}] ; {A}[{i} :: -2] ; {A}[::2] ; {V} * 2 ; {V}[-2:]
        arms.history({k})[-3:] ; np.sort({V}) ; np.array({L}) ; {V}[1:] if {b} else {V} ; np.ones({i} % 4)
    """),
    "L": _lines("""
        [{f}, {f}, {f}] ; [x * 2 for x in {L}] ; {L} + {L} ; [{f}] * (1 + {i} % 3) ; {L}[::-1] ; {A}.tolist()
        [x for x in {A} if x < 1] + [{f}] ; [a - b for a, b in zip({A}, {L})] ; list(reversed({L})) ; {L}[:2]
    """),
}

STATEMENTS = _lines("""
    @f += {f} ; @f *= 0.5 ; @i += {i} ; @i %= 7 ; @f, @f = {f}, {f} ; @f, @i = pair({f}, {i}) ; @n = {n} ; @b = {b}
    @A[{k}] = {f} ; @A[{k}] += {i} ; @A += {A} ; @A *= 0.5 ; @A[:] = {A} ; @A[{M}] = {f} ; @A[{M}] += 1 ; @A = {A} * 1
    @A[1:] = {A}[:-1] ; @A[{i} :] = 0 ; @A[::-1] += {A} ; @A[{I} % run.n_arms] = {A} ; @A.fill({f}) ; @A.sort()
    @A[0], @A[{k}] = {A}[{k}], {A}[0] ; bump(@A, {k}) ; @f = ({A} + 1)[0] + bump(@A, 0) ; rng.shuffle(@A)
    @I[{k}] = small({f}) ; @I += {M} ; @I[{k}] += 1 ; @I = {I} % 9 ; @M[{k}] = {b} ; @M &= {M} ; @L[0] = {f} ; @L = {L}
    @A[{k}] -= SCALE ; @A[{k}] += 1 ; $A = @A ; $A = @A[::-1] ; @N = {A} * 1 ; @N = None ; $N = or_ones(@N) + 1
""")

# For an index. An exact number is a count, and may decide a branch in either precision.
INDEX_LEAVES = {
    "f": _lines("arm.mean ; arm.variance ; run.best_mean ; arm.total / arm.pulls ; 0.3 ; c ; SCALE ; 1 / arm.pulls"),
    "i": _lines("1 ; 3 ; run.n_arms"),
    "b": _lines("arm.pulls > 2 ; run.t < 9 ; arm.pulls == 1 ; arm.pulls * 1 >= 4"),
    "n": _lines("None if arm.pulls < 3 else arm.mean"),
}
INDEX_EXPRESSIONS = {
    "f": _lines("""
        {f} + {f} ; {f} - {f} ; {f} * min(abs({f}), 2) ; {f} / (1 + abs({f})) ; {f} if {b} else {f} ; max({f}, {f})
        -{f}
        math.sqrt(1 + abs({f})) ; math.sqrt(c * math.log(run.t + 1) / arm.pulls) ; {f} / math.sqrt(arm.pulls)
        {f} / {i}
        math.exp(-abs({f})) ; np.log(1 + abs({f})) ; (1 + abs({f})) ** 0.75 ; or_half({n}) ; special.ndtr({f})
        np.clip({f}, -1, 1) ; math.log2(1 + arm.pulls) ; {f} * {b} ; sum(x * arm.mean for x in STEPS)
    """),
    "i": _lines("{i} + 1 ; {i} if {b} else 2"),
    "b": _lines("{b} and {b} ; {b} or {b} ; not {b} ; {n} is None"),
    "n": _lines("{f} ; None if {b} else {f}"),
}
# Each of these turns the rounding of float32 into a jump.
INDEX_EDGES = _lines("""
    1.0 if arm.mean > run.best_mean - 1e-9 else 0.0 ; math.floor(arm.mean * arm.pulls + 1e-9) / arm.pulls
    float(arm.mean < 1 / 3) ; (arm.mean + 1e-9 - arm.mean) and 1.0 ; (3 * arm.mean + 1e-9) % 1
    round(arm.mean * 6 - 1e-9)
""")
