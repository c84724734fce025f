"""Convert a safetensors folder of the Llama or SmolLM3 architecture to GGUF, one tensor at a time."""

import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from gguf.utility import LocalTensor, SafetensorsLocal

from caveman_refactor.errors import UsageError
from caveman_refactor.events import Event, Observer
from caveman_refactor.llm.local.tensors import Tensor

# Four bits double the speed on a CPU, but a model smaller than this cannot spare the precision.
_FOUR_BITS_ABOVE_BYTES = 2_000_000_000
_INSTEAD = "Use a GGUF build of the model instead."
_LLAMA_3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|"
    r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# llama.cpp knows ways of splitting text by name; a wrong one would quietly spoil every prompt.
_SPLITTERS = {("Digits", "ByteLevel"): "smollm", ("ByteLevel",): "gpt-2", (_LLAMA_3_WORDS, "ByteLevel"): "llama-bpe"}


def convert(folder: Path, output: Path, observer: Observer) -> None:
    config, stored = _json(folder / "config.json"), _stored_tensors(folder)
    if config.get("model_type") not in ("llama", "smollm3") or config.get("rope_scaling") or not stored:
        raise UsageError(
            f"Only plain Llama and SmolLM3 safetensors can be converted, which {folder} is not. {_INSTEAD}"
        )
    with closing(gguf.GGUFWriter(output, config["model_type"])) as writer:
        _add_dimensions(writer, config)
        _add_tokenizer(writer, folder, config["vocab_size"])
        tensors = list(_tensors(stored, config))
        for tensor in tensors:
            writer.add_tensor_info(tensor.name, tensor.stored.shape, np.dtype(np.float32), tensor.size, tensor.kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()

        observer.tell(Event("step", "Converting the model, once", is_shared=True))
        for done, tensor in enumerate(tensors):
            observer.tell(Event("count", f"Converting the model, once: {done / len(tensors):.0%}", is_shared=True))
            writer.write_tensor_data(tensor.converted())


def _stored_tensors(folder: Path) -> dict[str, LocalTensor]:
    stored = dict[str, LocalTensor]()
    for shard in sorted(folder.glob("*.safetensors")):
        try:
            stored |= SafetensorsLocal(shard).tensors
        except ValueError:
            raise UsageError(f"{shard} is no safetensors file. Was it cloned without Git LFS?") from None
    return stored


def _tensors(stored: dict[str, LocalTensor], config: dict[str, Any]) -> Iterator[Tensor]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"attn_q": config["num_attention_heads"], "attn_k": _key_heads(config)}
    is_large = sum(tensor.data_range.size for tensor in stored.values()) > _FOUR_BITS_ABOVE_BYTES
    for original, tensor in stored.items():
        if name := names.get_name(original, try_suffixes=(".weight", ".bias")):
            kind = Kind.Q4_0 if is_large and name.startswith("blk") else Kind.Q8_0
            is_in_blocks = len(tensor.shape) == 2 and tensor.shape[1] % 32 == 0
            yield Tensor(name, tensor, kind if is_in_blocks else Kind.F32, heads.get(name.split(".")[-2], 0))


def _key_heads(config: dict[str, Any]) -> int:
    return int(config.get("num_key_value_heads", config["num_attention_heads"]))


def _add_dimensions(writer: Any, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(_key_heads(config))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_theta") or config.get("rope_parameters", {}).get("rope_theta", 1e4))


def _add_tokenizer(writer: Any, folder: Path, size: int) -> None:
    tokenizer = _json(folder / "tokenizer.json")
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers") or [tokenizer.get("pre_tokenizer") or {}]
    splitter = _SPLITTERS.get(tuple(step.get("pattern", {}).get("Regex") or step.get("type") for step in steps))
    if not splitter:
        raise UsageError(f"The tokenizer in {folder} is of a kind that cannot be converted. {_INSTEAD}")
    added = {token["id"]: token for token in tokenizer["added_tokens"]}
    words = {id: word for word, id in tokenizer["model"]["vocab"].items()}
    words |= {id: token["content"] for id, token in added.items()}
    types = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitter)
    writer.add_token_list([words.get(id, f"[PAD{id}]") for id in range(size)])
    special = {id: types.CONTROL if token["special"] else types.USER_DEFINED for id, token in added.items()}
    writer.add_token_types([special.get(id, types.NORMAL) for id in range(size)])
    if splitter == "llama-bpe":  # llama.cpp would open each prompt with a token that the template has, or does not want
        writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def _json(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError):
        raise UsageError(f"{file} is missing or is not JSON, so this is no model folder.") from None
