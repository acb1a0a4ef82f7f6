"""The losses of linking. The memory runs as it does in use, with the compiled core, eviction and all."""

from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot

from streamcoref.memory.linker import mean_scores, pair_codes
from streamcoref.memory.state import make_core
from streamcoref.memory.tables import Rules
from streamcoref.model.mentions import SIZE_BUCKETS, bucket
from streamcoref.model.network import Network
from streamcoref.model.pairs import KEY_WIDTH, MEAN_WIDTH
from streamcoref.model.reader import Mentions
from streamcoref.settings import Options

NO_RULES = Rules(*[0.0] * len(Rules._fields))
NEVER = -1e4


def choice_loss(scores: Tensor, right: Tensor) -> Tensor:
    """The negative log-likelihood of picking any right column, summed over the rows that have one."""
    scores = scores.clamp_min(NEVER)
    return (scores.logsumexp(1) - scores.masked_fill(~right, NEVER).logsumexp(1))[right.any(1)].sum()


def linking_loss(
    network: Network,
    tables: tuple[Tensor, Tensor],
    found: list[Mentions],
    gold: Tensor,
    follow_gold: bool,
    random: Random,
) -> Tensor:
    """`gold` gives each mention's true entity. The memory follows it, or else the model's own decisions."""
    query, key, outlook = (
        torch.cat([getattr(mentions.description, field) for mentions in found]) for field in ("query", "key", "outlook")
    )
    options = Options("", slots=random.choice((32, 128, 128)), long_term=0)
    core = make_core(options, network.retention.tolist(), 1.0, NO_RULES)
    device, start = gold.device, 0
    pool, means = gold.new_zeros(0), key.new_zeros(0, MEAN_WIDTH)
    rough_loss, owners, scores = key.new_zeros(()), [], []
    antecedents: list[Tensor] = []
    for mentions in found:
        rows = torch.arange(start, start := start + len(mentions.spans), device=device)
        columns, own = torch.cat([rows, pool]), mentions.description
        codes = pair_codes([core], [mentions.traces], device)
        best = network.pairs(own.query[None, :, :KEY_WIDTH], key[None, columns, :KEY_WIDTH], codes, tables)
        same = (gold[rows, None] == gold[columns]) & (columns < rows[:, None])
        rough_loss = rough_loss + choice_loss(best.rough[0], same)

        with torch.no_grad():
            means = torch.cat([own.key[:, KEY_WIDTH:], means])
            steered = best.scores[0] + (torch.where(same.gather(1, best.columns[0]), 200, -200) if follow_gold else 0)
            inputs = (part.numpy(force=True) for part in (best.columns[0], steered, mean_scores(own.query, means)))
            decisions = core.link(mentions.traces, np.zeros_like(mentions.clues), mentions.outlook, *inputs)
            kept, targets, weights = (torch.from_numpy(array).to(device) for array in decisions[-3:])
            pool = columns[kept]
            means = means.new_zeros(core.active, MEAN_WIDTH).index_add_(0, targets, means * weights[:, None])
        owners.append(torch.from_numpy(decisions.entities).to(device))
        antecedents += columns[best.columns[0]].unbind()
        scores += [best.scores[0]]

    width = max(part.shape[1] for part in scores)
    padded = torch.cat([torch.nn.functional.pad(part, (0, width - part.shape[1]), value=NEVER) for part in scores])
    earlier = torch.nn.utils.rnn.pad_sequence(antecedents, batch_first=True)
    positions = np.concatenate([mentions.traces["first"] for mentions in found]).astype(np.int64)
    return (
        _entity_loss(query, key, outlook, torch.cat(owners), earlier, padded.clamp_min(NEVER), gold)
        + rough_loss
        + 0.2 * _retention_loss(network, outlook[:, -1], torch.from_numpy(positions).to(device), gold)
    )


def _entity_loss(
    query: Tensor, key: Tensor, outlook: Tensor, owners: Tensor, antecedents: Tensor, scores: Tensor, gold: Tensor
) -> Tensor:
    """All of a document's decisions at once, scored as the core scores them."""
    members = one_hot(owners).float()
    sizes = members.cumsum(0) - members
    top = scores.detach().amax(1, keepdim=True)
    weights = torch.zeros_like(members).scatter_add(1, owners[antecedents], (scores - top).exp() * (scores > NEVER))
    entity_scores = (
        top
        + weights.clamp_min(1e-30).log()
        + mean_scores(query, key[:, KEY_WIDTH:]).tril(-1) @ members / sizes.clamp_min(1)
        + outlook[:, 1:].gather(1, bucket(sizes, SIZE_BUCKETS - 1))
    )
    offered = weights > 0
    agreeing = (gold[:, None] == gold).float().tril(-1) @ members
    right = offered & (2 * agreeing >= sizes)
    opens = ~(offered & (agreeing > 0)).any(1, keepdim=True)  # in a muddled memory, no answer may be right
    all_scores = torch.cat([outlook[:, :1], entity_scores.masked_fill(~offered, NEVER)], 1)
    return choice_loss(all_scores, torch.cat([opens, right], 1))


def _retention_loss(network: Network, salience: Tensor, positions: Tensor, gold: Tensor) -> Tensor:
    """Whether an entity that has been idle for a random time will be mentioned again."""
    same = gold[:, None] == gold
    later = same.triu(1)
    gaps = torch.where(later, positions, positions[-1]).amin(1) - positions
    idle = (torch.rand(len(gold), device=gold.device) * 5 + 2.5).exp()
    logits = salience + network.retention[0] * same.tril().sum(1).log() + network.retention[1] * idle.log1p()
    still_idle = gaps > idle
    return binary_cross_entropy_with_logits(logits[still_idle], later.any(1)[still_idle].float(), reduction="sum")
