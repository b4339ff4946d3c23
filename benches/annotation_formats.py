"""Times the annotation readers, without tokenizing: python benches/annotation_formats.py"""

import json
import tempfile
from pathlib import Path

from measuring import timed
from polycrf.reading import read_parts

SENTENCE = "Ask Ann Lee about the trip to Oslo today .\n"
SENTENCES = 50  # a document has 500 tokens and 50 names
TEXT = SENTENCE * SENTENCES
STARTS = range(4, len(TEXT), len(SENTENCE))


def files(documents):
    """For each format, the files of a corpus."""
    numbers = range(documents)
    ann = "".join(f"T{start}\tPER {start} {start + 7}\tAnn Lee\n" for start in STARTS)
    yield "brat", {f"{n}.{end}": s for n in numbers for end, s in [("txt", TEXT), ("ann", ann)]}
    values = [{"start": s, "end": s + 7, "text": "Ann Lee", "labels": ["PER"]} for s in STARTS]
    result = [{"from_name": "label", "type": "labels", "value": value} for value in values]
    task = {"data": {"text": TEXT}, "annotations": [{"result": result}]}
    yield "Label Studio", {"export.json": json.dumps([task] * documents)}
    tags = ["O", "B-PER", "I-PER", *"OOOOOOO"]
    rows = "".join(f",{word},{tag}\n" for word, tag in zip(SENTENCE.split(), tags, strict=True))
    table = "".join(f"{n}{rows}" for n in range(documents * SENTENCES))
    yield "CSV", {"table.csv": f"sentence,word,tag\n{table}"}
    tagged = TEXT.replace("Ann Lee", "<PER>Ann Lee</PER>")
    yield "MinorThird, inline", dict.fromkeys(map(str, numbers), tagged)
    labels = "".join(f"addToType {n} {start} 7 PER\n" for n in numbers for start in STARTS)
    yield "MinorThird, stand-off", dict.fromkeys(map(str, numbers), TEXT) | {"x.labels": labels}
    named = TEXT.replace("Ann Lee", '<ENAMEX TYPE="PER">Ann Lee</ENAMEX>')
    yield "SGML, inline", {"news": f"<DOC>{named}</DOC>\n" * documents}
    mentions = "".join(
        f'<entity_mention TYPE="NAM"><head><charseq START="{s}" END="{s + 6}">Ann Lee</charseq>'
        "</head></entity_mention>"
        for s in STARTS
    )
    apf = f'<source_file><entity TYPE="PER">{mentions}</entity></source_file>'
    halves = [("sgm", f"<DOC>{TEXT}</DOC>"), ("apf.xml", apf)]
    yield "ACE", {f"{n}.{end}": content for n in numbers for end, content in halves}


if __name__ == "__main__":
    for documents in (200, 2000):
        for name, contents in files(documents):
            with tempfile.TemporaryDirectory() as folder:
                for file_name, content in contents.items():
                    Path(folder, file_name).write_text(content)
                seconds, _ = timed(lambda folder=folder: list(read_parts(folder)))
                print(f"{500 * documents:>9,} tokens  {name:24}{seconds:6.2f} s")
