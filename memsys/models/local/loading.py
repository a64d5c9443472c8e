"""Which language models can be run, and loading one."""

import logging
from collections.abc import Mapping
from typing import Any

import torch
from transformers import (
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForSeq2SeqLM,
    BitsAndBytesConfig,
)
from transformers.models.auto import modeling_auto

from memsys.errors import SetupError
from memsys.models.cpu import tune_for_cpu
from memsys.models.hub import ModelFiles
from memsys.models.int8 import quantise
from memsys.models.local.placement import device_map
from memsys.models.runtime import Runtime

_WRITE_TEXT = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")

# flan-t5's configuration says that two matrices are tied, which are not. It loads rightly all the same.
logging.getLogger("transformers.modeling_utils").addFilter(lambda line: "NOT tie them" not in str(line.msg))


def model_class(name: str, config: Mapping[str, Any]) -> Any:
    """By config.json alone, so that a model can be refused before its weights are downloaded."""
    [architecture, *_] = config.get("architectures") or ["ForCausalLM"]
    if not architecture.endswith(_WRITE_TEXT):
        raise SetupError(f"'{name}' is a {architecture}, not a language model that writes text.")
    loaders = {
        AutoModelForCausalLM: modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
        # Some, such as Mistral 3 and Qwen3-VL, exist only with their parts for images.
        AutoModelForImageTextToText: modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
    }
    if config.get("is_encoder_decoder"):
        loaders = {AutoModelForSeq2SeqLM: modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES}
    for loader, families in loaders.items():
        if config.get("model_type") in families:
            return loader
    raise SetupError(
        f"'{name}' is of the family '{config.get('model_type')}', which this version of transformers cannot "
        "run as a language model, and memsys runs no model's own code. An inference server may serve it."
    )


def load(files: ModelFiles, config: Mapping[str, Any], runtime: Runtime) -> Any:
    dtype = getattr(torch, runtime.arithmetic)
    settings = {"dtype": dtype, "device_map": device_map(files.folder, runtime), "trust_remote_code": False}
    if runtime.dtype == "nf4":
        settings["quantization_config"] = BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype
        )
    method = (config.get("quantization_config") or {}).get("quant_method")
    if method not in (None, "bitsandbytes"):
        logging.getLogger("memsys").warning(
            "'%s' is stored in %s. For that, transformers may fetch kernel code from the Hugging Face hub "
            "and run it. HF_HUB_OFFLINE=1 forbids the fetch.",
            files.name,
            method,
        )
    loader = model_class(files.name, config)
    with files.loading() as folder:
        model = loader.from_pretrained(folder, **settings)
    if runtime.dtype == "int8":
        quantise(model, but=model.get_output_embeddings())
    tune_for_cpu(model)
    return model.eval()
