"""The compiled core against a plain-Python oracle, on random scores."""

import math
from dataclasses import dataclass, field

import numpy as np
import pytest

from streamcoref.memory._core import MEAN_HORIZON, RECENT_EXEMPLARS
from streamcoref.memory.state import make_core, pool_size
from streamcoref.memory.tables import Rules
from streamcoref.results import KINDS
from streamcoref.settings import EVICTION_POLICIES, Options
from streamcoref.text.records import CLUE, TRACE

RETENTION = (0.75, -0.5)
SHORTLIST = 6


@dataclass(eq=False)
class Entity:
    id: int
    mentions: list = field(default_factory=list)
    mean: float = 0.0
    weight: int = 0


class Oracle:
    """Mentions are numbers. `world` gives their positions, kinds, one-wide keys and scores."""

    def __init__(self, world, slots, policy):
        self.world, self.slots, self.policy = world, slots, policy
        self.entities, self.pool, self.opened = [], [], 0

    def step(self, mentions, shortlists):
        decided = [self.link(mention, shortlist) for mention, shortlist in zip(mentions, shortlists, strict=True)]
        now = self.world.positions[mentions[-1]]
        leaving = sorted(self.entities, key=lambda entity: self.worth(entity, now))[: -self.slots]
        self.entities = [entity for entity in self.entities if entity not in leaving]
        self.choose_exemplars(self.pool + mentions)
        for entity in self.entities:
            entity.weight = min(len(entity.mentions), MEAN_HORIZON)
        return decided, sorted(entity.id for entity in leaving)

    def link(self, mention, shortlist):
        world, fresh = self.world, Entity(self.opened)
        scores = {fresh: float(world.outlook[mention, 0])}
        for entity in self.entities:
            if pairs := [world.pairs[mention, other] for other in shortlist if other in entity.mentions]:
                size = world.outlook[mention, 1 + min(int(1.5 * math.log2(len(entity.mentions) + 1)), 9)]
                scores[entity] = math.log(sum(map(math.exp, pairs))) + world.queries[mention] * entity.mean + size
        best = max(scores, key=scores.get)
        if best is fresh:
            self.entities.append(fresh)
            self.opened += 1
        best.mentions.append(mention)
        best.weight += 1
        best.mean += (world.keys[mention] - best.mean) / best.weight
        return best.id, math.exp(scores[best]) / sum(map(math.exp, scores.values()))

    def worth(self, entity, now):
        count, idle = len(entity.mentions), now - self.world.positions[entity.mentions[-1]]
        if self.policy == "learned":
            salience = self.world.outlook[entity.mentions[-1], 11]
            return salience + RETENTION[0] * math.log(count) + RETENTION[1] * math.log(1 + idle)
        if self.policy == "idle-singleton":
            return count > 1 or idle <= 600, -idle
        if self.policy == "recency-frequency":
            newer = sum(other.mentions[-1] > entity.mentions[-1] for other in self.entities)
            return math.inf if 2 * newer < self.slots else count, -idle
        return -idle

    def choose_exemplars(self, known):
        chosen, safe = set(), set()
        for entity in self.entities:
            own = [mention for mention in entity.mentions if mention in known]
            solid = [mention for mention in own if not self.world.pronouns[mention]]
            chosen.update(own[-RECENT_EXEMPLARS:], solid[-RECENT_EXEMPLARS:])
            safe.update(own[-1:], solid[-1:])
        self.pool = sorted(chosen - set(sorted(chosen - safe)[: max(len(chosen) - pool_size(self.slots), 0)]))


class World:
    def __init__(self, random, size):
        self.positions = random.integers(1, 90, size).cumsum()
        self.pronouns = random.random(size) < 0.5
        self.keys, self.queries = random.normal(size=(2, size))
        self.outlook = random.normal(size=(size, 12)).astype(np.float32)
        self.outlook[:, 0] += 2
        self.pairs = random.normal(size=(size, size)).astype(np.float32)


@pytest.mark.parametrize("policy", EVICTION_POLICIES)
@pytest.mark.parametrize(("seed", "slots"), [(0, 1), (1, 3), (2, 8), (3, 20)])
def test_the_core_agrees_with_the_oracle(policy, seed, slots):
    random = np.random.default_rng(seed)
    world = World(random, 500)
    core, oracle = make_core(Options("", slots, eviction=policy), RETENTION, 1.0, Rules()), Oracle(world, slots, policy)
    pool, means, start, evictions = [], np.zeros(0), 0, 0
    while start < 480:
        mentions = list(range(start, start := start + random.integers(1, 15)))
        traces, columns = np.zeros(len(mentions), TRACE), np.array(mentions + pool)
        traces["first"] = traces["last"] = (world.positions[mentions] + 2**32 - 9000) % 2**32  # the counters wrap
        traces["kind"] = np.where(world.pronouns[mentions], KINDS.index("pronoun"), KINDS.index("nominal"))
        picks = np.array([random.permutation(len(columns))[:SHORTLIST] for _ in mentions])
        rows = np.array(mentions)[:, None]
        scores = np.where(columns[picks] < rows, world.pairs[rows, columns[picks]], np.float32(-np.inf))
        sources = np.concatenate([world.keys[mentions], means])
        mean_scores = np.outer(world.queries[mentions], sources).astype(np.float32)
        found = core.link(traces, np.zeros(len(mentions), CLUE), world.outlook[mentions], picks, scores, mean_scores)
        pool = columns[found.kept_exemplars].tolist()
        means = np.bincount(found.mean_targets, sources * found.mean_weights, core.active)

        decided, evicted = oracle.step(mentions, columns[picks].tolist())
        assert found.entities.tolist() == [entity for entity, _ in decided]
        assert found.confidences == pytest.approx([confidence for _, confidence in decided], abs=1e-3)
        assert (found.evicted, pool) == (evicted, oracle.pool)
        assert means == pytest.approx([entity.mean for entity in oracle.entities], abs=1e-4)
        evictions += len(evicted)
    assert evictions > 20
