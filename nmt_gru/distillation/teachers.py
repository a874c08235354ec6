"""Teachers: one of our models, or a Hugging Face Marian or T5 model run through CTranslate2."""

import json
import tempfile
from collections.abc import Callable
from typing import Any, NamedTuple

from nmt_gru.errors import NmtGruError, first_line, missing_extra
from nmt_gru.files import user_path
from nmt_gru.folder import CONFIG, config_path
from nmt_gru.text.languages import base_language, english_name, find_language

BATCH_TOKENS = 2048
MAX_TOKENS = 400  # of a source; these models have 512 positions
LOW_SCORE = -0.6  # mean log-probability, for T5; label smoothing lowers Marian's by as much again


class Output(NamedTuple):
    text: str
    fault: str | None = None  # why a student should not learn it


Teacher = Callable[[list[str]], list[Output]]


def load_teacher(name: str, src: str, tgt: str, beam: int, device: str, threads: int) -> Teacher:
    path = config_path(name)
    try:
        kind = json.loads(path.read_text("utf-8-sig")).get("model_type")
    except (ValueError, AttributeError):
        kind = None  # loading it says what is wrong
    if kind is None:
        return _our_teacher(name, src, tgt, beam, device, threads)
    if kind not in ("marian", "t5", "mt5"):
        raise NmtGruError(
            f"{name} is a {kind} model, by its {CONFIG}. A teacher is Marian, T5 or one of ours."
        )
    place = str(path.parent) if user_path(name).exists() else name
    return OutsideTeacher(place, src, tgt, beam, device, threads)


def _our_teacher(name: str, src: str, tgt: str, beam: int, device: str, threads: int) -> Teacher:
    from nmt_gru.translation.translator import Translator

    translator = Translator.load(name, device=device, threads=threads)
    _check_direction(name, (translator.src, translator.tgt), src, tgt)

    def teach(sentences: list[str]) -> list[Output]:
        best = (found[0] for found in translator.n_best(sentences, 1, beam=beam))
        return [Output(t.text, t.doubts[0].partition(":")[0] if t.doubts else None) for t in best]

    return teach


def _check_direction(name: str, direction: tuple[str, str], src: str, tgt: str) -> None:
    if tuple(map(base_language, direction)) != (base_language(src), base_language(tgt)):
        raise NmtGruError(
            f"{name} translates {' to '.join(direction)}, but the text needs {src} to {tgt}. "
            "The text is in `src`, or with `back` in `tgt`."
        )


class OutsideTeacher:
    def __init__(self, name: str, src: str, tgt: str, beam: int, device: str, threads: int) -> None:
        try:
            import ctranslate2
            import transformers
        except ImportError:
            raise missing_extra(name, "distill") from None
        from nmt_gru.model.hardware import choose_device

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        where, self.beam = choose_device(device), beam
        try:
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            is_marian = config.model_type == "marian"
            if is_marian:
                self.prefix = _marian_prefix(name, self.tokenizer, src, tgt)
            else:
                self.prefix = _t5_prefix(name, config, src, tgt)
            self.low_score = LOW_SCORE * (2 if is_marian else 1)
            with tempfile.TemporaryDirectory(prefix="nmt-gru-") as folder:
                converter = ctranslate2.converters.TransformersConverter(name)
                converter.convert(folder, quantization="int8", force=True)
                self.model = ctranslate2.Translator(
                    folder,
                    device=where.type,
                    device_index=where.index or 0,
                    inter_threads=threads if where.type == "cpu" else 1,  # a batch for each core
                    intra_threads=1,
                )
        except NmtGruError:
            raise
        except Exception as error:  # from either library, or from the Hub's client
            raise NmtGruError(f"Cannot load the teacher {name}: {first_line(error)}") from None

    def __call__(self, sentences: list[str]) -> list[Output]:
        tokenizer = self.tokenizer
        ids = tokenizer([self.prefix + text for text in sentences], split_special_tokens=True)
        sources = [tokenizer.convert_ids_to_tokens(row) for row in ids["input_ids"]]
        cap = min(2 * max(map(len, sources)) + 10, MAX_TOKENS)
        results = self.model.translate_batch(
            sources,
            batch_type="tokens",
            max_batch_size=BATCH_TOKENS // self.beam,
            beam_size=self.beam,
            max_input_length=MAX_TOKENS,
            max_decoding_length=cap,
            return_scores=True,
        )
        outputs = []
        for source, result in zip(sources, results, strict=True):
            tokens, fault = result.hypotheses[0], None
            if len(source) > MAX_TOKENS or len(tokens) >= cap:
                fault = "cut short"
            elif tokenizer.unk_token in tokens:  # T5 cannot write œ or À
                fault = "unknown character"
            elif result.scores[0] < self.low_score:
                fault = "low score"
            outputs.append(Output(tokenizer.convert_tokens_to_string(tokens), fault))
        return outputs


def _t5_prefix(name: str, config: Any, src: str, tgt: str) -> str:
    """T5 is told its task in words. Asked for one that it never learnt, it answers in German."""
    tasks = getattr(config, "task_specific_params", None) or {}
    known = [task.removeprefix("translation_") for task in tasks if task.startswith("translation_")]
    if known and f"{base_language(src)}_to_{base_language(tgt)}" not in known:
        raise NmtGruError(
            f"{name} translates {', '.join(known).replace('_', ' ')}, "
            f"but the text needs {src} to {tgt}."
        )
    return f"translate {english_name(src)} to {english_name(tgt)}: "


def _marian_prefix(name: str, tokenizer: Any, src: str, tgt: str) -> str:
    """A Marian model of many target languages is told which one by a token such as >>fra<<."""
    codes = [code.strip("<>") for code in tokenizer.supported_language_codes]
    stated = tokenizer.source_lang or "", tokenizer.target_lang or ""
    # Longer names stand for groups of languages.
    source, target = (a if len(a) == 2 else b for a, b in zip(stated, (src, tgt), strict=True))
    _check_direction(name, (source, target), src, tgt)
    if not codes:
        return ""
    if (index := find_language(tgt, codes)) is None:
        raise NmtGruError(f"{name} cannot write {tgt}. It has: {', '.join(codes[:40])}.")
    return f">>{codes[index]}<< "
