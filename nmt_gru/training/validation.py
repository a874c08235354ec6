"""Loss and greedy BLEU on the validation pairs. Each rank takes its share of the sentences."""

from typing import NamedTuple

from nmt_gru.backends.pytorch import TorchBackend
from nmt_gru.evaluation.metrics import bleu_for, score_of, statistics
from nmt_gru.folder import Model
from nmt_gru.model.seq2seq import Seq2Seq
from nmt_gru.tables.columns import Pair
from nmt_gru.text.normalize import normalize, normalize_source
from nmt_gru.training.ranks import Ranks
from nmt_gru.translation.engine import Engine

MAX_TOKENS = 400  # of a longer row only the start is read, though BLEU counts its whole reference


class Validation(NamedTuple):
    loss: float  # nats for each target token, without label smoothing
    bleu: float
    translations: list[str]


class Validator:
    def __init__(self, network: Seq2Seq, model: Model, pairs: list[Pair], ranks: Ranks) -> None:
        self.model, self.pairs, self.ranks = model, pairs, ranks
        self.network, self.engine = network, Engine(TorchBackend(network), model.tokenizer)
        self.references = [target for _, target in pairs]
        self.bleu = bleu_for(model.tgt, self.references)
        mine = pairs[ranks.rank :: ranks.size]
        sources = model.tokenizer.encode([normalize_source(source) for source, _ in mine])
        targets = model.tokenizer.encode([normalize(target) for _, target in mine])
        self.sources = [tokens[:MAX_TOKENS] for tokens in sources]
        self.targets = [tokens[:MAX_TOKENS] for tokens in targets]

    def __call__(self) -> Validation:
        self.network.eval()
        found = self.engine.search(self.sources, beam=1)
        texts = [
            self.model.tokenizer.decode(best.tokens) if source else ""
            for source, (best,) in zip(self.sources, found, strict=True)
        ]
        log_prob = sum(self.engine.score(self.sources, self.targets))
        tokens = sum(len(target) + 1 for target in self.targets)

        texts_by_rank, log_probs, counts = zip(
            *self.ranks.gather((texts, log_prob, tokens)), strict=True
        )
        translations = [""] * len(self.pairs)
        for rank, share in enumerate(texts_by_rank):
            translations[rank :: self.ranks.size] = share
        bleu = score_of(
            self.bleu, statistics(self.bleu, translations, [self.references]).sum(0)
        ).score
        return Validation(float(-sum(log_probs) / sum(counts)), bleu, translations)
