"""English words whose forms no stemmer joins: "did we buy" should find "we bought"."""

from circle_tui.search.tokens import Query

# Forms that are mostly other words ("left", "rose", "ground", "bit") are not here.
_IRREGULAR = """
    become became, begin began begun, bend bent, blow blew blown, break broke broken,
    bring brought, build built, buy bought, catch caught, choose chose chosen, come came,
    deal dealt, dig dug, draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten,
    fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown,
    forbid forbade forbidden, forget forgot forgotten, freeze froze frozen, get got gotten,
    give gave given, go went gone, grow grew grown, hang hung, hear heard, hide hid hidden,
    hold held, keep kept, know knew known, lead led, learn learnt, lend lent, lose lost,
    make made, mean meant, meet met, override overrode overridden,
    overwrite overwrote overwritten, pay paid, rebuild rebuilt, rewrite rewrote rewritten,
    ride rode ridden, run ran, say said, see saw seen, seek sought, sell sold, send sent,
    shake shook shaken, shoot shot, show shown, shrink shrank shrunk, sing sang sung, sit sat,
    sleep slept, speak spoke spoken, spend spent, spin spun, stand stood, steal stole stolen,
    stick stuck, swim swam swum, take took taken, teach taught, tell told, think thought,
    throw threw thrown, understand understood, undo undid undone, wake woke woken,
    wear wore worn, win won, withdraw withdrew withdrawn, write wrote written,
    analysis analyses, child children, criterion criteria, foot feet, index indices, man men,
    matrix matrices, mouse mice, person people, tooth teeth, vertex vertices, woman women"""
_FORMS = {form: group.split() for group in _IRREGULAR.split(",") for form in group.split()}


def with_other_forms(query: Query) -> Query:
    others = (form for word in query.words for form in _FORMS.get(word, ()))
    return query._replace(words=list(dict.fromkeys([*query.words, *others])))
