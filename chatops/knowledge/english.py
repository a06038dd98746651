"""What the search knows of English. Other languages are searched word for word."""

from ..core.text import word_set
from .words import stems

STOP_WORDS = word_set("""
    a an the this that these those there here i me my mine we us our you your he him his she her it its they them their
    am is are was were be been being do does did doing have has had having can could shall should will would may might
    must s t d m ll re ve don doesn didn isn aren wasn won what whats which who whom whose how when where why
    of to in on at by for from with as into about and or but if so then than also too very just any some such
""")
COURTESY_WORDS = word_set("""
    hi hello hey hiya howdy yo bye goodbye morning afternoon evening please pls thanks thank thx ty cheers sorry welcome
    ok okay yes yeah yep nope sure cool great nice awesome perfect lol haha hmm oh wow folks guys everyone everybody
""")
PRONOUNS = word_set("it its that this them they their those these one same")
QUESTION_WORDS = word_set("what which who how when where why more explain next continue")
FOLLOW_UP_OPENERS = ("and ", "but ", "so ", "then ", "also ", "what about ", "how about ", "what if ")

# These help to rank, but any text may have them, so they do not show that a document is about the question.
_EVERYDAY_WORDS = word_set("""
    no not all each every both other another more most much many few lot one two only own same again still now ever
    always never already really actually maybe else next first last before after up down out off over back away around
    good bad best better new old long right wrong well fine today tomorrow yesterday tonight day night week year time
    thing something anything nothing everything someone somebody anyone anybody people team way kind idea name
    question answer problem issue detail step example get got give gave go went come came make made take took put keep
    let say said tell told ask know knew think thought see saw look find found show explain describe mean want need like
    try use work help fix handle deal happen seem sound write wrote written read start done follow supposed
    run command check cause possible
""")
EVERYDAY_STEMS = frozenset(map(stems, _EVERYDAY_WORDS))

# Words that operators use interchangeably. A group ends at a semicolon or a line's end. A hyphen stands for a space.
_SYNONYM_GROUPS = """
    undo revert rollback roll-back; restart reboot bounce; stop halt shutdown shut-down; kill terminate; delete remove
    change modify edit; create set-up setup; enable turn-on activate; disable turn-off deactivate; renew rotate
    fix resolve mitigate remediate repair; diagnose troubleshoot debug investigate; restore recover; deploy release
    limit quota maximum max; minimum min; error failure; stuck hang frozen unresponsive; lag delay; alert alarm
    login log-in sign-in; database db; repository repo; certificate cert; configuration config; documentation docs
    kubernetes k8s; postgres postgresql; production prod; environment env; application app; authentication auth
    directory folder; memory ram; disk filesystem; owner own; outage downtime; cost price; oncall on-call
    cli command-line
"""


def _synonyms_by_stem() -> dict[str, tuple[str, ...]]:
    synonyms = {}
    for group in _SYNONYM_GROUPS.replace("\n", ";").split(";"):
        phrases = [" ".join(map(stems, entry.split("-"))) for entry in group.split()]
        for phrase in phrases:
            synonyms[phrase] = tuple(other for other in phrases if other != phrase)
    return synonyms


SYNONYMS = _synonyms_by_stem()
