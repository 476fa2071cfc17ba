"""Random lines of NumPy. Each maker takes a random generator and the array `x`, and gives code."""

from math import prod

DTYPES = [
    *("int", "float", "bool", "'int'", "'i4'", "'>i4'", "'int32'", "np.int_", "np.intp", "np.uint"),
    *("np.int8", "np.uint8", "np.int16", "np.int32", "np.uint32", "np.int64", "np.float32"),
]


def start(random):
    shape = tuple(random.choice([1, 2, 2, 3, 3, 4, 5]) for _ in range(random.randint(1, 4)))
    if random.random() < 0.03:
        shape = random.choice([(), (0, 3), (2, 0)])
    size, dtype = prod(shape), random.choice(DTYPES)
    return random.choice(
        [
            *[f"np.arange({size}).reshape({shape})"] * 5,
            f"np.arange({size}).astype({dtype}).reshape({shape}, order='F')",
            f"(np.arange({size}) * 7 % 5).reshape({shape}).astype({dtype})",
            f"np.array({[random.randint(-9, 9) for _ in range(size)]}).reshape({shape})",
            f"np.arange({size}.0).reshape({shape}) / 4",
            f"np.ones({shape}, {dtype})",
            f"np.full({shape}, 100000)",
            f"np.indices({shape[:3]})",
            f"np.eye({size % 4 + 1}, dtype={dtype})",
            f"np.random.RandomState({size}).randint(0, 9, {shape})",
            f"np.random.default_rng({size}).integers(0, 9, size={shape})",
            f"np.int32(np.r_[0:{size}]).reshape({shape})",
            f"np.fromfunction(lambda i, j: i * 2**31 + j, (2, {size % 3 + 1}), dtype=int)",
        ]
    )


def _axis(random, x):
    """A random axis, which now and then does not exist."""
    return x.ndim if random.random() < 0.03 or not x.ndim else random.randrange(-x.ndim, x.ndim)


def _new_shape(random, x):
    sizes, rest = [], x.size
    for _ in range(random.randint(0, 3)):
        sizes.append(random.choice([n for n in range(1, 7) if rest % n == 0]))
        rest //= sizes[-1]
    sizes.append(random.choices([rest, -1, rest + 1], [10, 10, 1])[0])
    random.shuffle(sizes)
    return tuple(sizes)


def _key(random, x, advanced):
    items = []
    for size in x.shape[: random.randint(1, max(x.ndim, 1))]:
        entry = random.randrange(-size, size) if size else 0
        choices = [":", ":", f"{entry}", f"{entry}:", f":{entry}", "::2", "::-1", "None, :"]
        if advanced:
            other = random.randrange(size) if size else 0
            choices += [f"[{entry}, {other}]", f"np.array([[{other}], [{entry}]])"] * 2
            choices += [f"np.arange({size}) % 2 == 0"]
        items.append(random.choice(choices))
    if random.random() < 0.15:
        items.insert(random.choice([len(items), random.randint(0, len(items))]), "...")
    return ", ".join(items) or "..."


def view(random, x):
    axis, other = _axis(random, x), _axis(random, x)
    return random.choice(
        [
            *[f"x[{_key(random, x, False)}]", f"x.reshape({_new_shape(random, x)})"] * 4,
            *[f"x.transpose({random.sample(range(x.ndim), x.ndim)})", "x.T"] * 2,
            f"x.swapaxes({axis}, {other})",
            f"np.moveaxis(x, {axis}, {other})",
            f"np.expand_dims(x, {axis})",
            f"np.flip(x, {axis})",
            "x.squeeze()",
            "x.mT",
            "x.diagonal()",
            f"np.broadcast_to(x, {(2, *x.shape)})",
            f"np.array_split(x, 2, {random.randrange(x.ndim)})[1]" if x.ndim else "x[None]",
            f"np.lib.stride_tricks.sliding_window_view(x, 2, {axis})",
            "np.lib.stride_tricks.as_strided(x, (2, *x.shape), (0, *x.strides))",
            f"x.view({random.choice(['np.uint8', 'np.int32', 'int'])})",
            "rearrange(x, 'a ... b -> b (...) a')",
        ]
    )


def copy(random, x):
    axis, order = _axis(random, x), random.choice("CFAK")
    return random.choice(
        [
            *[f"x[{_key(random, x, True)}]"] * 6,
            "x[x > 2]",
            f"x.copy('{order}')",
            f"x.ravel('{order}')",
            f"x.reshape({_new_shape(random, x)}, order='F')",
            "x.flatten()",
            "np.ascontiguousarray(x)",
            "np.array([x, x])",
            f"x.astype({random.choice(DTYPES)})",
            f"np.concatenate([x, x[..., ::-1]], {axis})",
            f"np.stack([x, x * 2], axis={axis})",
            f"np.{random.choice(['hstack', 'vstack', 'dstack', 'column_stack'])}((x, x + 1))",
            "np.append(x, [1, 2])",
            f"np.tile(x, {random.choice([2, (2, 1), (1, 2, 1)])})",
            f"x.repeat(2, {random.choice([axis, None])})",
            "np.repeat(x, np.arange(len(x)), axis=0)",
            f"np.roll(x, 1, {random.choice([axis, None])})",
            f"np.take(x, np.array([0, -1, 0]), {random.choice([axis, None])})",
            f"np.take_along_axis(x, np.argsort(x, {axis}, kind='stable'), {axis})",
            f"np.delete(x, 0, {axis})",
            f"np.sort(x, {axis})",
            f"np.pad(x, (1, 0), '{random.choice(['constant', 'edge', 'wrap'])}')",
            f"np.{random.choice(['tril', 'triu', 'diag'])}(x, {random.randint(-1, 1)})",
            "repeat(x, 'a ... -> (a 2) ...')",
        ]
    )


def compute(random, x):
    axis = _axis(random, x)
    reduction = random.choice(["sum", "sum", "max", "min", "any", "argmax", "argmin"])
    operand = random.choice(
        ["x", "2", "100000", "[1, 2]", "x[..., :1]", "x.T", "0.5", "np.int32(3)"]
    )
    return random.choice(
        [
            *[f"x {random.choice(['+', '-', '*', '>', '=='])} {operand}"] * 4,
            *[f"x.{reduction}({random.choice([axis, None])}, keepdims={random.random() < 0.5})"]
            * 3,
            f"{operand} - x",
            "x // 2 % 3",
            "(x > 1) * 2**33",
            f"np.cumsum(x, {axis})",
            f"np.add.reduce(x, {axis})",
            f"np.prod(x % 3 > 0, axis={axis})",
            "np.where(x > 2, x, 0)",
            "np.clip(x, 1, 3)",
            "np.trace(x)",
            "x @ x.swapaxes(-1, -2)",
            "np.dot(x, x.T)",
            "np.tensordot(x, x, ([0], [0]))",
            "np.outer(x, [1, 100000])",
            "np.einsum('i...,i...->...', x, x)",
            "reduce(x, 'a ... -> ...', 'sum')",
        ]
    )


def integers(random, x):
    """Functions whose integers have 32 bits in Pyodide's own NumPy."""
    axis = _axis(random, x)
    return random.choice(
        [
            "np.where(x > 2, 1, 0)",
            "np.nonzero(x)[-1]",
            "np.where(x > 1)[0]",
            "np.argwhere(x > 1)",
            "np.flatnonzero(x)",
            f"np.count_nonzero(x, axis={axis})",
            f"x.argsort({axis}, kind='stable')",
            "np.unique(x, return_counts=True)[1]",
            "np.unique_inverse(x).inverse_indices",
            "np.searchsorted([1, 3, 5], x)",
            "np.digitize(x, [1, 4])",
            "np.bincount((x.ravel() > 1) + 1)",
            "np.choose((x > 1) * 1, [10, 20])",
            "np.array(np.unravel_index(x.argmax(), x.shape))",
            "np.ravel_multi_index(np.nonzero(x), x.shape)",
            "np.triu_indices(len(x))[1]",
            "np.meshgrid(range(2), range(x.ndim))[0]",
            "np.mgrid[:2, : x.ndim]",
            "np.array(x.shape) * np.array(x.strides)",
            "np.prod((*x.shape, 3600, 1080, 1920))",
            "np.cumprod([100000, 100000, x.ndim])",
            "np.power(2, 40) + x",
            "np.zeros_like(x, dtype=int)",
            "(x > 1).sum() * 2**31",
        ]
    )


def write(random, x):
    key = _key(random, x, random.random() < 0.5)
    return random.choice(
        [
            f"x[{key}] = 7",
            f"x[{key}] += 1",
            f"x[{key}] = x[{key}][::-1] * 2",
            f"x[{key}] = [1, 2]",
            "x[x > 2] = 0",
            "x *= 2",
            "x += x[..., :1]",
            "x.fill(1)",
            "x.sort()",
            "np.add(x, 1, out=x)",
        ]
    )


EXPRESSIONS = [view, view, view, copy, copy, compute, compute, integers]
