"""The sections of a clinical note."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from .layout import Layout, read_layout
from .section_ends import content_end, is_content, is_next_field
from .wrapping import PLAIN_MARK

#: The categories are medspacy's, where it has one.
_TITLES = {
    "chief_complaint": "chief complaint, presenting complaint, cc, reason for admission, reason for visit, "
    "reason for referral, indication, indications, pc, chief complaints, reason for consultation, "
    "reason for consult, reason for exam, indication for procedure, indications for procedure, "
    "indication for surgery, indications for surgery",
    "history_of_present_illness": "history of present illness, history of presenting complaint, hpi, hpc, "
    "history, interval history, subjective, hx, brief history, clinical history, present illness",
    "past_medical_history": "past medical history, medical history, past history, pmh, pmhx, "
    "past surgical history, surgical history, psh, birth history, developmental history, pshx, "
    "past psychiatric history, past medical hx, past surgeries, previous surgeries, prior surgeries",
    "problem_list": "problem list, problems, active problems, active issues, chronic issues",
    "family_history": "family history, family medical history, family hx, fh, fhx, fmh, fmhx, fam hx",
    "social_history": "social history, social hx, sh, shx, soc hx, habits",
    "allergy": "allergies, allergy, drug allergies, adverse drug reactions, known allergies, "
    "medication allergies, allergies to medications, intolerances",
    "medications": "medications, medication, meds, medications on admission, admission medications, "
    "discharge medications, medications on discharge, current medications, home medications, home meds, "
    "medication list, drug history, prescriptions, dh, dhx, drug hx, current meds",
    "review_of_systems": "review of systems, ros, systems review, review of symptoms",
    "physical_exam": "physical exam, physical examination, exam, examination, on examination, objective, "
    "admission exam, admission physical exam, discharge exam, discharge physical exam, general, gen, "
    "general appearance, heent, ent, cv, cvs, cardiovascular, cardiac, resp, respiratory, pulm, pulmonary, "
    "abd, gi, gu, genitourinary, ext, msk, musculoskeletal, neuro, neurologic, neurological, psych, derm, "
    "o/e, constitutional, gastrointestinal, psychiatric, hent, mental status exam, "
    "mental status examination",
    "vital_signs": "vital signs, vitals, vs",
    "labs_and_studies": "pertinent results, results, labs, laboratory data, admission labs, discharge labs, "
    "investigations, studies, microbiology, pathology, laboratory studies, diagnostic studies",
    "imaging": "imaging, radiology, findings",
    "procedures": "procedure, procedures, major surgical or invasive procedure, procedure performed, "
    "procedures performed, operation, operation performed, operative procedure, procedure in detail, "
    "description of procedure, description of the procedure, description of operation, procedure details",
    "hospital_course": "hospital course, brief hospital course, clinical course",
    "diagnoses": "diagnosis, diagnoses, discharge diagnosis, discharge diagnoses, admission diagnosis, "
    "primary diagnosis, primary diagnoses, secondary diagnosis, secondary diagnoses, final diagnosis, "
    "final diagnoses, admission diagnoses, admitting diagnosis, admitting diagnoses, preoperative diagnosis, "
    "preoperative diagnoses, postoperative diagnosis, postoperative diagnoses, preop diagnosis, "
    "postop diagnosis, dx",
    "observation_and_plan": "assessment and plan, assessment, plan, impression, a/p, a&p, recommendations, "
    "imp, recommendation, conclusion, conclusions, plan of care, postoperative plan, treatment plan",
    "patient_instructions": "discharge instructions, followup instructions, follow up instructions, "
    "follow up, followup, patient instructions, instructions",
    "other": "service, attending, discharge disposition, disposition, discharge condition, code status",
    "body_site": "head, skull, scalp, hair, face, forehead, eye, eyes, ear, ears, nose, mouth, lips, palate, "
    "teeth, tongue, throat, jaw, chin, neck, chest, thorax, breasts, lungs, heart, abdomen, liver, spleen, "
    "kidneys, genitalia, back, spine, extremities, limbs, arms, legs, hands, fingers, feet, toes, nails, "
    "joints, muscles, skin, reflexes, gait, speech",
}
HEADERS = {category: titles.split(", ") for category, titles in _TITLES.items()}
#: The category of exam lines whose title is what they describe, as in "Ears: low set".
BODY_SITE = "body_site"
#: The category of a header that is not listed. It only ends the section before it.
UNKNOWN = "unknown"
FAMILY = "family_history"

#: The categories whose title may open a line with a dash, as in "FH - nil".
_TAKE_A_DASH = (FAMILY, "past_medical_history", "social_history", "medications", "observation_and_plan")
_OPENING = r"^[^\S\n]*(?:(?:[#*=_\u2022-]{1,6}|\d{1,2}[.)])[^\S\n]{0,4})?"
_UNLISTED = re.compile(r"^[^\S\n]*([A-Z][A-Za-z/&-]{0,30}(?: [A-Za-z/&-]{1,30}){0,4}) ?:(?!\S)", re.MULTILINE)
_CLAUSE_BEFORE = re.compile(r"(?:[.;:!?|]\s*|\s\s|\t)$")
#: An empty line, unless an item of a list follows it.
_EMPTY_LINE = re.compile(rf"\n[^\S\n]*\n(?!{PLAIN_MARK}\s)")
_REST_OF_LINE = re.compile(r"[*_]*\s*?(\n|$)")


class Section(NamedTuple):
    category: str
    #: The header is from `start` to `body`.
    start: int
    body: int
    end: int


def _key(title: str) -> str:
    return " ".join(re.findall(r"[^\s-]+", title.lower()))


class SectionFinder:
    """A header is a title alone on its line, in the first of two cells, or before a colon."""

    def __init__(self, headers: Mapping[str, Iterable[str]]) -> None:
        self._categories = {
            _key(t): category for category, titles in headers.items() for t in titles if _key(t)
        }
        longest_first = sorted(self._categories, key=len, reverse=True)
        title = "|".join(r"[\s-]{1,3}".join(map(re.escape, key.split())) for key in longest_first) or "(?!)"
        # Several titles may share a header: "Hands and feet:".
        titles = rf"(?P<title>(?P<first>{title})(?:(?: ?[/&,] ?| and | )(?:{title})){{0,3}})"
        self._alone = re.compile(rf"{_OPENING}{titles}[*=_ \t\r-]*$", re.IGNORECASE | re.MULTILINE)
        self._with_colon = re.compile(rf"{titles}[*_]{{0,2}} ?:$", re.IGNORECASE)
        self._with_dash = re.compile(rf"^{titles} ?- ", re.IGNORECASE | re.MULTILINE)
        self._in_first_cell = re.compile(
            rf"^{titles}(?=\t(?!(?:yes|no|y|n)$)[^\t\n]+$)", re.IGNORECASE | re.MULTILINE
        )
        self._line_opening = re.compile(_OPENING + "$")

    def _headers(self, text: str) -> Iterator[tuple[int, int, str]]:
        for match in self._alone.finditer(text):
            # In lower case, it may be the last word of a wrapped paragraph.
            above = text[max(0, match.start() - 80) : match.start()].rstrip(" \t\r")[:-1].rstrip(" \t\r")
            if not match["title"].islower() or above[-1:] in ("", "\n", "."):
                yield *match.span("title"), self._category(match)
        for colon in re.finditer(r"(?<=[^\W\d]|[ *]):", text):
            reach = max(0, colon.start() - 60)
            for word in re.finditer(r"(?<!\w)[^\W_]|(?<=_)[^\W_]", text[reach : colon.start()]):
                found = self._with_colon.match(text, reach + word.start(), colon.end())
                if found and self._opens_clause(text[max(0, found.start() - 20) : found.start()], found[0]):
                    yield found.start(), colon.end(), self._category(found)
                    break
        for match in self._with_dash.finditer(text):
            if self._category(match) in _TAKE_A_DASH:
                yield match.start(), match.end() - 1, self._category(match)
        for match in self._in_first_cell.finditer(text):
            if self._category(match) != BODY_SITE:
                yield *match.span(), self._category(match)
        for match in _UNLISTED.finditer(text):
            yield match.start(1), match.start(1), UNKNOWN

    def _category(self, match: re.Match[str]) -> str:
        return self._categories.get(_key(match["first"]), UNKNOWN)

    def _opens_clause(self, before: str, title: str) -> bool:
        line = before.rpartition("\n")[2]
        if self._line_opening.match(line) or _CLAUSE_BEFORE.search(line):
            return True
        # "soft, non-tender EXT: warm", but not "Reason for Stopping Medications:".
        return title[0].isupper() and line.endswith(" ") and not (line.split() or [""])[-1][:1].isupper()

    def __call__(self, text: str) -> list[Section]:
        """A section ends at the next header; one that starts on its header's line, at an empty line too.

        A family history and a list of allergies or medications also end where other text starts.
        """
        layout = read_layout(text)
        sections = []
        for category, start, body, end in self._sections(layout):
            header = layout.to_source(start, body)
            following, _ = layout.to_source(end, end)
            sections.append(Section(category, *header, following))
        return sections

    def _sections(self, layout: Layout) -> list[Section]:
        text = layout.text
        headers: list[tuple[int, int, str]] = []
        for start, body, category in sorted(self._headers(text), key=lambda h: (h[0], -h[1])):
            if not headers or (start >= headers[-1][1] and not _is_entry(text, start, category, headers[-1])):
                headers.append((start, body, category))
        sections = []
        ends = [*(start for start, _, _ in headers[1:]), len(text)]
        for (start, body, category), end in zip(headers, ends, strict=False):
            is_inline = not _REST_OF_LINE.match(text, body)
            gap = _EMPTY_LINE.search(text, body, end) if is_inline else None
            limit = gap.start() if gap else end
            starts = layout.sentence_starts
            cuts = [body, *starts[bisect_right(starts, body) : bisect_left(starts, limit)], limit]
            sections.append(Section(category, start, body, content_end(category, text, cuts, is_inline)))
        return sections


def _is_entry(text: str, start: int, category: str, above: tuple[int, int, str]) -> bool:
    """Whether what looks like a header is an entry of the section above: "Mother: asthma"."""
    _, body, section = above
    line = text[start : start + 100].partition("\n")[0]
    is_exam = category in (BODY_SITE, "physical_exam")
    if (is_exam or category == UNKNOWN) and is_next_field(section, text, body, start, is_title=is_exam):
        return True
    if category == UNKNOWN:
        is_first = not text[body : min(start, body + 10)].strip() and not line.endswith(":")
        return is_content(section, line) or (is_first and section in (FAMILY, "allergy"))
    is_about_relative = section == FAMILY and is_content(FAMILY, line.partition(". ")[0])
    return is_about_relative and is_exam


find_sections = SectionFinder(HEADERS)


def section_at(sections: Sequence[Section], offset: int) -> Section | None:
    place = bisect_right(sections, offset, key=lambda section: section.start)
    return sections[place - 1] if place and offset < sections[place - 1].end else None


def sites_of(text: str, section: Section | None) -> list[str]:
    """The parts of the body that an exam line is about."""
    if section is None or section.category != BODY_SITE:
        return []
    header = read_layout(text[section.start : section.body]).text
    return [word for word in re.findall(r"\w+", header.lower()) if word != "and"]
