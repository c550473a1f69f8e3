"""What lecture.py and equations.py share: a textbook of model-written facts, and a blank model."""

import json
from typing import NamedTuple

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import LlamaConfig, PreTrainedTokenizerFast

# A word with the space before it, or a number with its sign, as in " - 3" and " = -3".
TOKEN = r" [-+=] -?\d+| ?-?\w+|\n+|."


class Topic(NamedTuple):
    question: str
    answer: str
    openings: tuple[str, ...]
    sentences: tuple[str, ...]
    members: dict[str, str]


class Fact(NamedTuple):
    topic: Topic
    name: str
    value: str

    def put(self, wording):
        return wording.format(name=self.name, value=self.value)


DRUGS = Topic(
    "What is {name} for?",
    "It treats {value}.",
    ("Some people take {name}.", "One common drug is {name}.", "A doctor may prescribe {name}."),
    ("We use {name} to treat {value}.", "People take {name} for {value}."),
    {
        "diabetes": "metformin insulin gliclazide sitagliptin pioglitazone glipizide",
        "asthma": "salbutamol montelukast terbutaline budesonide formoterol theophylline",
        "pain": "ibuprofen paracetamol morphine codeine naproxen tramadol",
        "depression": "sertraline fluoxetine citalopram mirtazapine venlafaxine paroxetine",
        "infection": "amoxicillin doxycycline gentamicin vancomycin cefalexin trimethoprim",
        "hypertension": "ramipril amlodipine losartan lisinopril indapamide candesartan",
    },
)
PARTS = Topic(
    "Where is the {name}?",
    "It is in the {value}.",
    ("Students learn about the {name}.", "Here is the {name}.", "Look at the {name}."),
    ("The {name} lies in the {value}.", "You will find the {name} in the {value}."),
    {
        "head": "brain retina cochlea tongue cerebellum mandible",
        "chest": "heart lung sternum thymus pleura pericardium",
        "abdomen": "liver spleen stomach pancreas kidney gallbladder",
        "leg": "femur tibia fibula patella soleus gastrocnemius",
        "arm": "humerus radius ulna triceps brachialis olecranon",
    },
)
DISEASES = Topic(
    "What causes {name}?",
    "It is caused by a {value}.",
    ("Some people catch {name}.", "One infectious disease is {name}.", "This patient has {name}."),
    ("We know that {name} is caused by a {value}.", "The cause of {name} is a {value}."),
    {
        "virus": "measles mumps influenza rabies chickenpox polio",
        "bacterium": "cholera tuberculosis tetanus syphilis diphtheria typhoid",
        "parasite": "malaria giardiasis toxoplasmosis schistosomiasis leishmaniasis scabies",
        "fungus": "ringworm thrush aspergillosis histoplasmosis cryptococcosis blastomycosis",
    },
)
FACTS = [
    Fact(topic, name, value)
    for topic in (DRUGS, PARTS, DISEASES)
    for value, names in topic.members.items()
    for name in names.split()
]


def pages(count, generator):
    """Two facts a page, each in one of several wordings. There is never a question."""

    def state(fact):
        topic = fact.topic
        in_two = [f"{opening} {topic.answer}" for opening in topic.openings]
        return fact.put(generator.choice([*in_two, *topic.sentences]))

    return [" ".join(map(state, generator.sample(FACTS, 2))) for _ in range(count)]


def blank_model(folder, texts, *, width, layers):
    """All that `from_scratch` needs: a Llama's shape, and a token for every word of `texts`."""
    words = Tokenizer(models.WordLevel(unk_token="<unknown>"))
    words.pre_tokenizer = pre_tokenizers.Split(Regex(TOKEN), "isolated")
    words.decoder = decoders.Fuse()
    words.train_from_iterator(
        [*texts, "Question: \nAnswer:"],
        trainers.WordLevelTrainer(special_tokens=["<end>", "<unknown>"], show_progress=False),
    )
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<end>", unk_token="<unknown>"
    )
    tokenizer.save_pretrained(folder)
    LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=width,
        intermediate_size=3 * width,
        num_hidden_layers=layers,
        num_attention_heads=4,
        max_position_embeddings=128,
        tie_word_embeddings=True,
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
    ).save_pretrained(folder)
    return folder


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
