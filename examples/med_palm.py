"""Med-PaLM's soft prompt on physicians' answers, and Med-PaLM 2's mixture by three methods.

python examples/med_palm.py prompt|mixture DATA_FOLDER OUT_FOLDER [MODEL]
"""

import sys
from pathlib import Path

import medschool

# Model-written.
INSTRUCTION = """\
You are a careful physician. Answer the question directly, in plain words, and then give the \
reasons. Keep to what current guidelines support, and say when the evidence is weak. Name the \
signs that call for urgent care. For an exam question, give the letter of the best option."""

KQA = "kqa/questions_w_answers.jsonl"
# Med-PaLM 2's shares. Its answers to HealthSearchQA are not public, so K-QA's stand in for them.
MIXTURE = {
    "medqa/us_4_options": 37.5,
    "medmcqa": 37.5,
    KQA: 17.6,
    "liveqa/TREC-2017-LiveQA-Medical-Test.xml": 3.9,
    "medicationqa/MedInfo2019-QA-Medications.xlsx": 3.5,
}


def soft_prompt(data, out, model, instruction):
    result = medschool.tune(
        "prompt", model, data / KQA, instruction=instruction, validation=0.2, out=out / "k-qa"
    )
    print(f"Held-out loss with the instruction alone, and with the soft prompt: {result.held_out}")
    print(result.report)


def mixture(data, out, model, instruction):
    exam = {"sample": 500}
    tests = [data / "medqa/us_4_options", data / "medmcqa"]
    runs = [medschool.exam(model, tests, system=INSTRUCTION, out=out / "exam-written", **exam)]
    for method in ("prompt", "lora", "full"):
        tuned = medschool.tune(
            method,
            model,
            [data / name for name in MIXTURE],
            weights=list(MIXTURE.values()),
            instruction=instruction,
            steps=100,
            validation=0.05,
            out=out / method,
        )
        print(f"{method}: {tuned.held_out}")
        runs.append(medschool.exam(tuned.folder, tests, out=out / f"exam-{method}", **exam))
    comparison = medschool.compare([run.folder for run in runs], baseline=True, out=out / "table")
    print(comparison.report)


def main(part, data, out, model="HuggingFaceTB/SmolLM2-135M-Instruct"):
    Path(out).mkdir(parents=True, exist_ok=True)
    instruction = Path(out, "instruction.txt")
    instruction.write_text(INSTRUCTION)
    {"prompt": soft_prompt, "mixture": mixture}[part](Path(data), Path(out), model, instruction)


if __name__ == "__main__":
    main(*sys.argv[1:])
