"""Generated rows whose groups have many shapes, and clouds that have no groups."""

import numpy as np


def labelled(*parts):
    return np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def arc(random, n_rows, radius, turns=(0, 1), noise=0.05, center=(0, 0)):
    angle = 2 * np.pi * random.uniform(*turns, n_rows)
    line = radius * np.column_stack([np.cos(angle), np.sin(angle)])
    return center + line + random.normal(0, noise, (n_rows, 2))


def moons(random):
    upper = arc(random, 500, 1, (0, 0.5), 0.07)
    return labelled(upper, arc(random, 400, 1, (0.5, 1), 0.07, (1, 0.5)))


def rings(random):
    return labelled(*(arc(random, 400 * radius, radius, noise=0.08) for radius in (1, 2, 3)))


def ring_and_core(random):
    return labelled(arc(random, 900, 3, noise=0.2), random.normal(0, 0.4, (300, 2)))


def spirals(random):
    def arm(start):
        along = 3 * np.pi * np.sqrt(random.uniform(0.05, 1, 700))
        line = np.column_stack([along * np.cos(along + start), along * np.sin(along + start)])
        return line + random.normal(0, 0.2, (700, 2))

    return labelled(arm(0), arm(np.pi))


def bars(random):
    return labelled(*(random.normal((0, 1.6 * at), (3, 0.2), (400, 2)) for at in range(3)))


def unequal(random):
    groups = [((0, 0), 2, 2000), ((9, 0), 0.4, 150), ((9, 3.5), 0.4, 150)]
    return labelled(*(random.normal(mean, spread, (n, 2)) for mean, spread, n in groups))


def touching(random):
    means = [(4.5 * x + 2.2 * (y % 2), 4 * y) for x in range(4) for y in range(3)]
    return labelled(*(random.normal(mean, 1, (250, 2)) for mean in means))


def linked(random):
    flat, upright = arc(random, 600, 1), arc(random, 600, 1, center=(1, 0))
    depth = random.normal(0, 0.05, 600)
    return labelled(np.insert(flat, 2, depth, axis=1), np.insert(upright, 1, depth, axis=1))


def blobs(random):
    return labelled(*(random.normal(mean, 1, (200, 10)) for mean in random.normal(0, 4, (6, 10))))


SHAPES = [moons, rings, ring_and_core, spirals, bars, unequal, touching, linked, blobs]


def sheets(random, n_groups=5, n_rows=400):
    """Curved sheets of five dimensions in 64, which share a centre and so defeat k-means."""

    def sheet():
        waves = random.normal(size=(n_rows, 5)) @ random.normal(0, 0.6, (5, 64))
        return np.sin(waves + random.uniform(0, 2 * np.pi, 64)) * (1 + np.abs(waves))

    return labelled(*(sheet() for _ in range(n_groups)))


def themes(random, n_themes=4, n_topics=5, n_rows=60, n_cols=48):
    """Rows, their topics, and the themes that hold those."""
    means = np.repeat(random.normal(0, 3, (n_themes, n_cols)), n_topics, axis=0)
    means += random.normal(0, 1.2, means.shape)
    rows, topics = labelled(*(random.normal(mean, 1, (n_rows, n_cols)) for mean in means))
    return rows, topics, topics // n_topics


CLOUDS = {
    "square": lambda random: random.uniform(size=(2000, 2)),
    "small square": lambda random: random.uniform(size=(200, 2)),
    "cube": lambda random: random.uniform(size=(2000, 3)),
    "bell": lambda random: random.normal(size=(2000, 2)),
    "cigar": lambda random: random.normal(size=(1500, 2)) * (10, 1),
    "skewed": lambda random: random.exponential(size=(2000, 3)),
    "ring": lambda random: arc(random, 1500, 1, noise=0.1),
    "bell in 10": lambda random: random.normal(size=(2000, 10)),
    "cube in 8": lambda random: random.uniform(size=(2000, 8)),
    "bell in 100": lambda random: random.normal(size=(2000, 100)),
    "flat in 64": lambda random: random.normal(size=(2000, 6)) @ random.normal(size=(6, 64)),
}


def random_texts(random, n_texts=2000, n_words=3000, length=8):
    """Words that are drawn one by one, as often as Zipf's law says."""
    words = ["".join(letters) for letters in random.choice(list("bdgkmnoprtuvz"), (n_words, 6))]
    chances = 1 / np.arange(3, n_words + 3)
    drawn = random.choice(words, (n_texts, length), p=chances / chances.sum())
    return [" ".join(text) for text in drawn]
