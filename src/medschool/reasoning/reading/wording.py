"""What replies say around an option, as patterns over plain, lower-case text.

In these patterns white space is layout, and `_` stands for a space.
"""

import re

from medschool.reasoning.reading.cleaning import BOX


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace("_", r"\ "), re.VERBOSE)


_ADVERB = r"""(?: \w{3,12}ly | therefore | thus | then | still | indeed | here | now | also | again
    | most | in_fact | of_course | however | far | by_far | almost | i_think | i_believe | best
    | donc | también | entonces | daher | somit | wohl | portanto | quindi )"""
_ADVERBS = rf"(?: ,?_{_ADVERB}\b,? ){{0,3}}"
_IS = rf"""(?: (?: is | are | 's | was | remains | becomes | (?:should|must|would|will|'d){_ADVERBS}_be
    | (?:has|have|seems|appears|is_likely|is_going)_to_be | seems
    | est | sont | serait | es | son | sería | ist | sind | lautet | é | são | è | sono )\b )"""
_ARTICLE = (
    r"(?: an? | the | la | le | les | el | los | las | o | il | die | der | das | une? | una )"
)
_LEAD = rf"""{_ADVERBS} [-–—:=,.\s({BOX}→>✅✔✓👉]{{0,8}} (?: {_ARTICLE}_ | l' | to_ | that_of_ )?
    (?: (?:answer|réponse|antwort|risposta|respuesta)_ )? [({BOX}_]{{0,3}} \Z"""
_BEST = r"""(?: correct | right | best | final | closest | preferred | safest | better | only_correct
    | (?:most|more)_(?:likely|appropriate|accurate|probable|suitable|plausible|consistent|fitting
        |reasonable|effective|specific|common|important) )"""
_ANSWER = r"""(?: answers? | ans | réponses? | respuestas? | antwort(?:en)? | lösung | respostas?
    | rispost[ae] | gabarito )"""
_CHOICE = r"""(?: choices? | options? | selection | pick | letter | response | statements? | one | guess
    | propositions? | opci[oó]n | alternativa | opção | opzione )"""
_RIGHT = (
    r"(?: correct[eao]?s? | corret+[aoe]s? | exactes? | justes? | richtige? | korrekte? | giusta )"
)
_WRONG = r"""(?: wrong | incorrect[eao]?s? | false | untrue | inaccurate | faux | fausses? | falsch
    | fals[ao]s? | incorret[ao]s? | errad[ao] | errat[ao] | sbagliat[ao] | inexactes? )"""


def _before(pattern: str) -> re.Pattern[str]:
    return _words(rf"(?: {pattern} ) {_LEAD}")


def _after(pattern: str) -> re.Pattern[str]:
    return _words(rf"[)_]{{0,3}} (?: {pattern} )")


# "The answer is B": the reply says that this is its answer.
DECLARES_BEFORE = _before(
    rf"""
    \b(?: (?: {_ANSWER} | (?:{_BEST}|my)_{_CHOICE} | {_CHOICE}(?=_{_RIGHT}) | exception | odd_one_out
            | (?:false|incorrect|untrue)_statement(?=_is) )
          (?: _(?:choice|letter|option|key|{_RIGHT}|finale?|définitive) ){{0,2}}
          (?: _(?:to|for|in|among|from|of|given|based|that|which|à|a)\b [^.\n:,]{{1,60}}? )?
          {_ADVERBS} (?: _?{_IS} | _?[-:=–—→\n] )
        | (?:final|correct)_answer | (?<![^\n])(?:answer|ans\.?)
        | (?<![^\n(])(?:choice|option|letter|selected(?:_option)?|final|verdict|decision)_?:
        | (?: i | we | let's | je | ich | you(?=_should) )
          (?: 'd | 'll | 'm | _(?:would|will|am|must|should|can|have_to|going_to) ){{0,3}}
          {_ADVERBS} _(?: choose | pick | select | (?:go|going|stick|sticking|stay)_(?:with|for) | answer
                      | opt_for | vote(?:_for)? | settle_on | choosing | choisis | wähle )
        | (?:chang|revis|updat|switch|correct)\w+_(?:(?:my|the)_(?:answer|choice)_|it_|that_)?to
        | elijo | escolho | scelgo )
    | (?:答案|正确选项|最佳选项|正确的选项|正解|正答|答え|解答|回答)(?:选项)?(?:应该?|應該?|就)?[是为為はが:选]、?
    | (?:故|应|所以|因此|我|本题|(?<![^\n,。]))[选選][择擇]? | 答: | \(答案\) | {BOX}
    """
)
DECLARES_AFTER = _after(
    rf"""
    {_ADVERBS}_?(?:{_IS}|as|(?=the_)){_ADVERBS}_?(?:the|my|our)_(?:{_BEST}_)?(?:answers?|exception|odd_one)\b
    | (?:[是为]正确答案|が正解|を選)
    """
)
# "B is correct": a judgement, which a reply may pass on each option in turn.
APPROVES_BEFORE = _before(
    rf"""
    \b(?: (?:{_BEST}|next_step|diagnosis|first.line|\w+_of_choice)\b [^.\n:;]{{0,130}}? (?:_{_IS}|:)
        | (?:i|we)(?:'d|_would|_will)?{_ADVERBS}_(?:recommend|say|favou?r|prefer|lean(?:_towards?)?)
        | i_(?:agree_with|think_it's|think_it_is) | leaves?(?:_us_with|_only)? | left_with | leaving(?:_only)?
        | (?:only|remaining)_(?:\w+_)?{_CHOICE}(?:_left|_remaining)?_{_IS} | conclusion_?: | go(?:ing)?_with
        | (?:it|that)_?{_IS}(?=[^\n]{{0,9}}\Z) | (?:corresponds?_to|matches|which_is)(?=_\(?\Z)
        | {_RIGHT}_(?:ist|sind) | plus_probable_est | más_probable_es )
    | (?:最可能|最合适|首选|正确)[^。\n,]{{0,10}}[是为] | [✅✔✓☑] | \(x\)
    """
)
APPROVES_AFTER = _after(
    rf"""
    (?: ,?_(?:which|this|that) | , | \._(?:this|that)(?:_option)? )? {_ADVERBS}
    (?: _?{_IS} {_ADVERBS} _ | _?(?=the_) ) (?:{_ARTICLE}_)? (?:single_)?
    (?: {_BEST} | {_RIGHT} | true | \w+_of_choice | first.line | recommended | cause(?=[.;,]) | culprit | one\b | bonne
      | {_ANSWER}_{_RIGHT} )\b
    | [-–—:=.,|→(\s]{{0,5}} (?: [✅✔✓☑] | (?:{_RIGHT}|true|yes|vrai|right)(?:_answer)? (?=_?[-–—.,;:!)|\n]|\Z) )
    | \?_yes\b | (?:<-+|←)(?!_?{_WRONG}) | _?wählen | _?(?: fits(?:_best|_better|\.) | best_\w+s\b | (?:remains|is_left)(?=\.|\Z) )
    | 项?,?(?:是|为)?(?:正确|对的|最合适) | が(?:正しい|最も) | です
    """
)
# "So B": only a pointer, used when nothing firmer is said.
SUGGESTS_BEFORE = _before(
    r"""
    \b(?: so | therefore | thus | hence | definitely | clearly | probably | (?<![^\n._])_?(?:order|give|start)
        | consistent_with | diagnostic_of | points?_to | suggests?
        | indicates? | likely_(?:has|due_to|caused_by) | (?:it|this|that)_?(?:is|'s|would_be|must_be)
        | (?:i|we)(?:'d|_would)_(?:order|give|start|use|prescribe) | should_(?:receive|be_given)
        | (?:the|my)_(?:\w+_)?(?:cause|culprit|agent|organism|drug|treatment|test|result|value|dose)_is
        | donc | also | por_lo_tanto | portanto | quindi )
    | = | ≈ | → | 所以 | 因此 | よって
    """
)
SUM_GOES_ON = _words(r"_?[-+×x/÷=^]_?[\d(]")
REJECTS_BEFORE = _words(
    rf"""
    (?: \b(?: not | never | neither | nor | rather_than | instead_of | rul(?:es?|ed|ing)_out | against | except | (?:all|everything)_but | and_so_(?:is|are)
            | (?:eliminat|exclud|discard|reject|avoid)(?:e?s?|ed|ing) | pas | nicht | no_es | não_é | non_è
            | {_WRONG}_(?:answers?|options|choices)(?:_{_IS})?:? )
      | n't | cannot | 不是 | 不选 | 排除 | 而非 | [❌✗✘](?!\n) )
    (?: _(?:be|choose|pick|select|recommend|use|give|go_with|think|believe|that|it's|it_is|{_ADVERB}
          |the_(?:\w+_)?answer_is|cause|include|involve|show|have|need|require|indicate|suggest|support
          |(?:associated|consistent)_with|due_to) ){{0,4}}
    \s?(?:{_ARTICLE}_)?[({BOX}_]{{0,3}}\Z
    """
)
CALLS_FALSE_AFTER = _after(
    rf"""
    (?: ,?_which | [.:]_(?:this|that)(?:_option|_statement)? )? {_ADVERBS} _?{_IS} {_ADVERBS}
    (?:_all|_both)? _(?:{_ARTICLE}_)? (?: {_WRONG} | not_(?:true|correct|right|an?) )\b
    | [-–—:=.,|→(\s]{{0,5}} (?: [❌✗✘] | (?:{_WRONG}|no) (?=_?[-–—.,;:!)|\n]|_because|\Z) )
    | 项?,?(?:均|都)?(?:是|为)?(?:错误|不正确|不对) | は(?:誤り|間違|不正解)
    """
)
REJECTS_AFTER = _after(
    rf"""
    {_ADVERBS} _?
    (?: (?:{_IS}|can_be|does|do|would|will|can|should|has){_ADVERBS}(?:_all|_both)?
        (?: n't | _?not\b | _(?: no | never | unlikely | less | (?:the_)?least | ruled_out | out\b | excluded | eliminated
            | contraindicated | inappropriate | ineffective | avoided | dangerous | harmful | unsafe | useless
            | unnecessary | unrelated | miss | fail | worsen | insufficient | irrelevant | (?:a_)?(?:poor|bad)_(?:choice|fit|option) | tempting | nicht | (?:a_)?distractors? )\b )
      | can't | won't | n'est_pas | no_es | não_é | non_è )
    | 项?(?:不是|不符合|可排除) | では(?:ない|ありません)
    """
)
# The verdict at the end of an option's own line: "A. Aspirin: thins the blood. Incorrect."
LINE_VERDICT = _words(
    rf"""(?: [-–—.:,;(|→]_? | \b(?:is|so|therefore|thus)_ ) (?:the_)?
    (?: (?P<right>{_RIGHT}|true|[✅✔✓]) | {_WRONG} | not_correct | [❌✗✘] ) (?:_(?:answer|choice))? \W{{0,4}}\Z"""
)

# What stands earlier in the clause and makes it no claim of the reply's own.
NOT_OWN_CLAIM = _words(
    r"""
    \b(?: if(?!_(?:i|we)_(?:had|have|must|were|assume|consider|look)|_forced) | unless | whether | suppos(?:e|ing) | otherwise
        | (?<![^\n_])had_(?:the|she|he|it|this) | were_(?:it|this|the) | si(?=_) | wenn | falls(?=_d)
        | (?:reasoning|student|expert|explanation|response|solution|agent|colleague|sample)s?_\#?\d(?!\d?[:.)])
        | (?:students?|experts?|others|some|many|people|one|you|they|majority)_(?:\w+_){0,2}?
          (?:sa(?:ys?|id)|think|thought|argue|claim|cho+se|pick|believe|suggest|conclude|assume)
        | tempt\w+_to | initial(?:ly|_answer) | at_first | first_(?:guess|thought|instinct|glance)
        | (?:previous|original|earlier)_answer | i_(?:thought|said) | format | e\.g
        | (?:not|n't)_(?:sure|think|believe|say|certain) | (?:common|wrong|incorrect)_answers?
        | (?:second|next|2nd).best_(?:answer|choice|option) | runner.up | (?:another|other|alternative)_(?:\w+_)?answer
        | (?:student|expert|agent)_\d\d?: )
    | n't_(?:think|believe|say|tell) | 如果 | 假如 | もし
    """
)
OWN_CLAIM_AGAIN = _words(r"\b(?:but|however|yet|so|therefore|thus|agree|mais|pero|aber)\b | 但")
AGREES_AFTER = _words(r"[^\n]{0,12}\b(?:i_agree|i_concur|(?:which|that|this)_is_(?:right|correct))")
SUPPOSES_AFTER = _words(r"\)?_?\?(?!_yes\b) | \)?[^.\n,;]{0,32}?,?_(?:only_)?if_(?!i_)")
ONLY_WOULD = _words(r"would | 'd_be | serait | sería")
# In a clause with one of these, an option is only talked about.
IN_PASSING = _words(
    r"""\b(?: unlike | before | compared | without | no | not | cannot | despite | could
    | might | may | maybe | perhaps | possibl[ey] | consider\w* | includ\w+ | such_as | ask | consult
    | unsure | unable | except )\b | n't | \? | 不 | 无法"""
)

CONTRASTS = _words(r"\b(?: whereas | while | although | though | [ib][ny]_contrast )\b")
TURNS_TO_THE_OTHERS = _words(
    r"\b(?: the_others | (?:other|remaining|incorrect)_(?:options|choices|answers) )\b"
)
CORRECTS_BEFORE = _before(
    r"\b(?: (?:actually|wait|sorry|rather)(?:,?_no)? | (?<=[.,]_)no, | on_second_thoughts? | i_meant? | correction | make_that )"
)

# "Unlike warfarin, aspirin ...": the comma ends a clause and joins no list.
SUBORDINATE = _words(
    r"""\W{0,3}(?:but_)?(?: unlike | before | after | although | though | while | despite | instead_of
    | rather_than | compared_(?:to|with) | since | because | given | considering | with )\b[^,]*+"""
)
# "D is the best choice in heart failure" is about another patient.
LIMITED = _words(
    r"[^.\n]{0,60}?\b(?: for | in | when | with | only | after | if | to )\b(?!_th(?:is|e_question))"
)
UNSURE = _words(r"(?:is|'s)_(?:likely|probably) | i_think | seems")
BUT_AFTER = _words(r"\)?[,.]?_(?:but|although|though|however)\b")
CONCLUDING = _words(
    r"""\b(?: so | therefore | thus | hence | overall | final(?:ly)? | in_(?:conclusion|summary)
    | on_balance | ultimately | but | however | leaves? | donc | daher )\b | 所以 | 因此 | 综上"""
)
RECONSIDERS = _words(
    r"""\b(?: wait(?=[,.!:_]+(?!for|until|and|\d)) | hold_on | (?:up)?on_(?:second|closer|further|reflection|review)
    | (?:edit|update): | re-?(?:read|evaluat|examin)ing
    | let_me_(?:re|double|check|think|verify) | reconsider | hmm+ | (?P<mildly>actually|instead|i_mean|sorry) )"""
)
RETRACTS = _words(
    r"""\b(?: (?:(?<=[.\n])|(?<=[.,!]_)|(?<=so_))(?:that|this)(?:'s|_is|_was|_can't_be)_(?:wrong|incorrect|not_(?:right|correct)|a_mistake)
    | scratch_that | i_was_wrong | i_made_(?:a_mistake|an_error) | i_misread | correction: )"""
)
_NONE = r"answer(?:_is|:)_(?: none | unknown | unclear | not_(?:listed|among) )\b"
ANSWERS_NONE = _words(_NONE)
NO_SINGLE_ANSWER = _words(
    rf"""(?: \bnone_of_(?:the|these|them)(?!_other|_rest|_remaining)
              (?:_(?:above|given|listed|provided|options|choices|answers?)){{0,3}}
              (?:_?[.\n] | \Z | _(?:is|are)_(?:\w+ly_)?(?:correct|right) | _(?:fits?|appl|match))
    | (?:not|n't)_(?:listed|among_the|one_of_the_(?:options|choices)|an_option)(?!.{{0,300}}closest)
    | no_correct_(?:answer|option) | {_NONE}
    | (?:can't|cannot|unable_to)_(?:decide|choose|separate) | i_(?:don't|do_not)_know[.\n]? \Z )"""
)
FIRST_ITEM = _words(r"\(?a[.)]_[^\n.]+?(?::|_[-–—])_[^\n]*")
GIVES_AN_ANSWER = _words(
    r"(?: answer(?:_is\b|:) | most_likely_diagnosis_is ) \s? (?:[^.\n]|\.\d)++"
)
OTHER_OPTIONS = _words(r"\b(?:others?|remaining|rest|why|explanation|rationale|reasoning)\b")
ASKS_FOR_THE_FALSE_ONE = _words(
    r"""\b(?: EXCEPT | NOT | FALSE | LEAST | INCORRECT | (?i: except\W{0,4}\Z | sauf | excepto | fausse
    | (?:which|what)_[^.?]{0,60}?\b(?:not|false|incorrect|untrue) | not_true | false_(?:about|statement) ) )\b
    | 错误的是 | 不正确 | 不包括 | 不属于 | 誤っている"""
)

_AND = r"(?: and | & | \+ | as_well_as | et | y | e | und | 和 | 与 | 及 | と )"
_OR = r"(?: or | and/or | / | ou | o | oder | oppure | vs\.? | 或者? | 还是 | か | または )"
JOINS = _words(
    rf"""\)?_?(?: [,、;] | (?:[,.]_?)?\(?(?:{_AND}|(?P<or>{_OR}|nor))
                | (?P<hedge>,_(?:maybe|possibly|perhaps)) )?
    (?:_(?:maybe|possibly|perhaps|also|else|{_ARTICLE}))? [_({BOX}]{{0,3}}"""
)
VERB_AFTER = _words(r"\)?_(?:is|are|was|were|would|does|do|can|has|have|being)(?:n't)?\b")
