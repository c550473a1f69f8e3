"""A tiny model as a folder with a real tokenizer, and small banks to examine it on."""

from tiny import stock_logprob, tiny_model
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerFast

from medschool.data.standard import BUNDLED

REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TURNS = "{{ bos_token }}{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}"
CHAT = TURNS + "{% if add_generation_prompt %}<|assistant|>{% endif %}"
CONTROLS = ["<pad>", "<s>", "<|end|>", "<|system|>", "<|user|>", "<|assistant|>"]


def tiny_tokenizer(template=CHAT, *, word_splitting=True, frame="<s> $A"):
    """Without `word_splitting`, tokens span spaces, so an answer can merge with its prompt."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(
        add_prefix_space=False, use_regex=word_splitting
    )
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=600,
        special_tokens=CONTROLS,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    text = (BUNDLED / "sample/test.jsonl").read_text().splitlines()
    tokenizer.train_from_iterator(text + ["Answer: A", "Answer: B", "Answer: C"] * 50, trainer)
    tokenizer.post_processor = processors.TemplateProcessing(
        single=frame, special_tokens=[("<s>", 1), ("<|end|>", 2)]
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<s>", eos_token="<|end|>", chat_template=template
    )


def save_tiny_model(folder, tokenizer=None, name="llama", **changes):
    (tokenizer or tiny_tokenizer()).save_pretrained(folder)
    tiny_model(name, vocab_size=608, **changes).save_pretrained(folder)
    return folder


class Oracle:
    """Stock transformers on text that the test spells out in full."""

    def __init__(self, folder):
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = AutoModelForCausalLM.from_pretrained(folder, dtype="float32")

    def logprobs(self, prompt, endings=(" A", " B", " C", " D")):
        start = self.tokenizer.encode(prompt, add_special_tokens=False)
        joined = [self.tokenizer.encode(prompt + e, add_special_tokens=False) for e in endings]
        assert all(tokens[: len(start)] == start for tokens in joined)
        return [stock_logprob(self.model, start, tokens[len(start) :]) for tokens in joined]


def bank(count, first=0, **extra):
    return [
        {
            "question": f"Which drug suits patient {n}{' today' * (n % 7)}?",
            "options": [f"Aspirin {n}", "Heparin", "Insulin", "Digoxin"],
            "answer": "ABCD"[n % 4],
            **extra,
        }
        for n in range(first, first + count)
    ]
