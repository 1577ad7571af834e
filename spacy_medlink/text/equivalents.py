"""Which words a terminology uses for one another ("renal", "kidney"), or leaves out at will."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import combinations

Bag = tuple[str, ...]
#: Two words are equivalent if swapping them keeps the concept this often, and in this share of all swaps.
MIN_SWAPS, MIN_SHARE = 4, 0.75


def learn_equivalents(concepts: Mapping[Bag, str]) -> dict[str, str]:
    """From names as sorted words, with their concepts: each word's representative, "" if it is optional."""
    #: For each word, the rest of each name that has it, and that name's concept.
    rests: dict[str, dict[Bag, str]] = defaultdict(dict, {"": dict(concepts)})
    alternatives: dict[tuple[Bag, str], set[str]] = defaultdict(set)
    for bag, concept in concepts.items():
        for n, word in enumerate(bag if len(bag) > 1 else ()):
            rests[word][rest := bag[:n] + bag[n + 1 :]] = concept
            alternatives[rest, concept].update([word, ""] if concepts.get(rest) == concept else [word])
    swaps = Counter(pair for words in alternatives.values() for pair in combinations(sorted(words), 2))

    def fit_together(left: list[str], right: list[str]) -> bool:
        """No two of the words disagree, and at least half of the pairs have been seen to agree."""
        pairs = [(rests[one], rests[other]) for one in left for other in right]
        kept = [[a[rest] == b[rest] for rest in a.keys() & b.keys()] for a, b in pairs]
        seen = "" in left or 2 * sum(map(bool, kept)) >= len(kept)
        return seen and all(sum(same) >= MIN_SHARE * len(same) for same in kept)

    groups: dict[str, list[str]] = {}
    for (one, other), count in sorted(swaps.items(), key=lambda item: (-item[1], item[0])):
        left, right = groups.get(one, [one]), groups.get(other, [other])
        if count < MIN_SWAPS:
            break
        # A word is optional only on its own evidence.
        is_direct = "" not in left + right or (one == "" and len(right) == 1)
        if left is not right and is_direct and fit_together(left, right):
            groups |= dict.fromkeys(left + right, left + right)
    return {word: min(group) for word, group in groups.items()}
