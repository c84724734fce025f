"""Convert a Llama-architecture safetensors folder to GGUF."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from safetensors import deserialize

from caveman_refactor.errors import UsageError
from caveman_refactor.events import Event, Observer

# Four bits double the speed on a CPU, but a model smaller than this cannot spare the precision.
_FOUR_BITS_ABOVE_BYTES = 2_000_000_000
_INSTEAD = "Use a GGUF build of the model instead."


def convert(folder: Path, output: Path, observer: Observer) -> None:
    config, shards = _json(folder / "config.json"), sorted(folder.glob("*.safetensors"))
    if config.get("model_type") != "llama" or config.get("rope_scaling") or not shards:
        raise UsageError(
            f"Only plain Llama-architecture safetensors can be converted, which {folder} is not. {_INSTEAD}"
        )
    writer = gguf.GGUFWriter(output, "llama", use_temp_file=True)
    heads = {"attn_q": config["num_attention_heads"]}
    heads["attn_k"] = config.get("num_key_value_heads", heads["attn_q"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["attn_q"])
    writer.add_head_count_kv(heads["attn_k"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_theta") or config.get("rope_parameters", {}).get("rope_theta", 1e4))
    _add_tokenizer(writer, folder, config["vocab_size"])

    observer.tell(Event("step", "Converting the model, once", is_shared=True))
    total, done = sum(shard.stat().st_size for shard in shards), 0
    kinds = gguf.GGMLQuantizationType
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for shard in shards:
        for original, stored in deserialize(shard.read_bytes()):
            if name := names.get_name(original, try_suffixes=(".weight", ".bias")):
                tensor = _floats(stored)
                if count := heads.get(name.split(".")[-2]):
                    # llama.cpp rotates neighbouring rows, where the original rotates a head's two halves.
                    tensor = tensor.reshape(count, 2, -1, *tensor.shape[1:]).swapaxes(1, 2).reshape(tensor.shape)
                kind = kinds.Q4_0 if total > _FOUR_BITS_ABOVE_BYTES and name.startswith("blk") else kinds.Q8_0
                kind = kind if tensor.ndim == 2 and tensor.shape[1] % 32 == 0 else kinds.F32
                writer.add_tensor(name, gguf.quantize(tensor, kind), raw_dtype=kind)
            done += len(stored["data"])
            observer.tell(Event("count", f"Converting the model, once: {done / total:.0%}", is_shared=True))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer: Any, folder: Path, size: int) -> None:
    tokenizer = _json(folder / "tokenizer.json")
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers") or [tokenizer.get("pre_tokenizer") or {}]
    # llama.cpp knows ways of splitting text by name; a wrong one would quietly spoil every prompt.
    splitter = {("Digits", "ByteLevel"): "smollm", ("ByteLevel",): "gpt-2"}.get(tuple(s.get("type") for s in steps))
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
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def _floats(stored: dict[str, Any]) -> Any:
    if stored["dtype"] == "BF16":  # numpy lacks it, but it is the upper half of a float32
        values = (np.frombuffer(stored["data"], np.uint16).astype(np.uint32) << 16).view(np.float32)
    elif stored["dtype"] in ("F16", "F32"):
        values = np.frombuffer(stored["data"], f"float{stored['dtype'][1:]}").astype(np.float32)
    else:
        raise UsageError(f"Weights of the type {stored['dtype']} cannot be converted. {_INSTEAD}")
    return values.reshape(stored["shape"])


def _json(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError):
        raise UsageError(f"{file} is missing or is not JSON, so this is no model folder.") from None
