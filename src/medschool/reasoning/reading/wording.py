"""What replies say around an option.

A `_BEFORE` pattern ends where the option begins, and an `_AFTER` pattern starts where it ends.
"""

import re

from medschool.reasoning.reading.cleaning import BOX
from medschool.reasoning.reading.vocabulary import (
    ADVERB,
    ADVERBS,
    ANSWER,
    ARTICLE,
    BEST,
    CHOICE,
    CROSS,
    IS,
    MUST,
    RIGHT,
    TICK,
    TO_CHOOSE,
    UNFIT,
    WRONG,
    words,
)


def _before(pattern: str) -> re.Pattern[str]:
    return words(
        rf"""(?: {pattern} ) {ADVERBS} [-–—:=,.\s({BOX}→>✅✔✓👉]{{0,8}}
        (?: {ARTICLE}_ | l' | to_ | that_of_ )? (?:(?:{ANSWER}|{CHOICE})_)? [({BOX}_]{{0,3}} \Z"""
    )


def _after(pattern: str) -> re.Pattern[str]:
    return words(rf"[)_]{{0,3}} (?: {pattern} )")


# Where the key of a field starts, in JSON or the like.
_FIELD = r"(?: (?<![^\n(]) | (?<=[,;]) | (?<=[,;]_) )"
_TO_VERDICT = r"[-–—:=.,|→(\s]{0,5}"
_VERDICT_ENDS = r"(?= _?[-–—.,;:!)|\n] | _because | \Z )"

# "The answer is B": the reply says that this is its answer.
DECLARES_BEFORE = _before(
    rf"""
    \b(?: (?: {ANSWER} | (?:{BEST}|my)_{CHOICE} | {CHOICE}(?=_{RIGHT}) | exception | odd_one_out
            | (?:false|incorrect|untrue)_statement(?=_is) )
          (?: _(?:choice|letter|option|key|{RIGHT}|finale?|définitive) ){{0,2}}
          (?: _(?:to|for|in|among|from|of|given|based|that|which|à|a)\b [^.\n:,]{{1,60}}? )?
          {ADVERBS} (?: _?{IS} | _?[-:=–—→\n] )
        | (?:final|correct)_answer | (?<![^\n])(?:answer|ans\.?)
        | (?<![^\n(])(?:option|letter|verdict)_?:
        | {_FIELD} (?: choice | selection | prediction | final | decision
            | (?:selected|chosen|predicted|final|correct|answer)
              (?:_?(?:answer|choice|option|letter|label|key))? ) _?[:=]
        | (?: i | we | let's | je | ich )
          (?: 'd | 'll | 'm | _(?:would|will|am|must|should|can|have_to|going_to) ){{0,3}} {ADVERBS}
          _(?: choose | choosing | pick | select | answer | opt_for | vote(?:_for)? | settle_on
             | (?:go|going|stick|sticking|stay)_(?:with|for) | choisis | wähle )
        | (?:chang|revis|updat|switch|correct)\w+_(?:(?:my|the)_(?:answer|choice)_|it_|that_)?to
        | elijo | escojo | me_quedo_con | opto_p(?:or|el[ao]|er) | escolho | fico_com | scelgo
        | je_(?:retiens|coche|réponds) | j'opte_pour | entscheide_(?:ich_)?mich{ADVERBS}_für )
    | (?:答案|正确的?选项|最佳选项|正解|正答|答え|解答|回答)
      (?:选项)? (?:应该?|應該?|就)? [是为為はが:选]、?
    | (?:故|(?<!不)(?:应[当该]?|應該?)|所以|因此|我|本题|(?<![^\n,。]))[选選][择擇]?
    | 答: | \(答案\) | {BOX}
    """
)
DECLARES_AFTER = _after(
    rf"""{ADVERBS} _?(?:{IS}|as|(?=the_)) {ADVERBS}
      _?(?:the|my|our)_(?:(?:{BEST}|textbook|standard|expected|intended)_)?
      (?:answers?|exception|odd_one|key(?=\.))\b
    | {ADVERBS} _?(?:{IS}|as|gets|has) {ADVERBS} _(?:my|our)_(?:(?:{BEST}|first|top)_)?
      (?:{CHOICE}|vote|bet|preference|recommendation)\b
      (?!_(?:to|only|when|for|in)_(?!this|the_(?:question|answer)))
    | {ADVERBS} _?{IS}_(?:what|the_{CHOICE}(?:_that)?)_(?:i|we)(?:'d|'ll|_would|_will)?_{TO_CHOOSE}
    | _?(?:est_m(?:on|a)|es_mi|ist_meine|é_(?:a_)?minha|è_la_mia)
      _(?:{ANSWER}|choix|elección|wahl|escolha|scelta)
    | _?it_is(?=[.!]|\Z)
    | [是为]正确答案 | が正解 | を選"""
)
# A declaration that holds one of these may be about another case, so it is only an approval.
SOFTENS = words(
    r"(?<!\bi_)(?<!\bwe_)would | serait | sería | _(?:for|in)_(?!this|our|the_question)"
)

# "B is correct": a judgement, which a reply may pass on each option in turn.
APPROVES_BEFORE = _before(
    rf"""
    \b(?: (?:{BEST}|next_step|diagnosis|first.line|of_choice|the_one_that)\b
          [^.\n:;]{{0,130}}? (?:_{IS}|:)
        | (?:i|we)(?:'d|_would|_will)?{ADVERBS}_(?:recommend|say|favou?r|prefer|lean(?:_towards?)?)
        | {MUST}{ADVERBS}_{TO_CHOOSE} | (?:inclined|going|best)_to_{TO_CHOOSE}
        | (?:i|we)(?:'d|'ll|_would|_will)_(?:put|mark|tick|circle) | my_(?:money|bet)_is_on
        | {_FIELD}(?:option|letter|label|pick)_?:
        | i_agree_with | go(?:ing)?_with | conclusion_?: | (?:it|that)_?{IS}
        | leaves?(?:_us_with|_only)? | left_with | leaving(?:_only)?
        | (?:only|remaining)_(?:\w+_)?{CHOICE}(?:_left|_remaining)?_{IS}
        | (?:corresponds?_to|matches|which_is)(?=_\(?\Z)
        | {RIGHT}_(?:ist|sind) | plus_probable_est | más_probable_es )
    | (?:最可能|最合适|首选|正确|我认为)[^。\n,]{{0,10}}[是为] | {TICK} | \(x\)
    """
)
APPROVES_AFTER = _after(
    rf"""
    (?: ,?_(?:which|this|that) | , | \._(?:this|that)(?:_option)? )? {ADVERBS}
    (?: _?(?:{IS}|(?:stands_out|emerges)_as) {ADVERBS} _ | _?(?=the_) )
    (?: (?:{ARTICLE}_)? (?:single_|only_)? (?: {BEST} | {RIGHT} | true | bonne | {ANSWER}_{RIGHT} )
      | the_(?: (?:only_)?one | way_to_go | winner | culprit | cause(?=[.;,]) | \w+_of_choice ) )\b
    | {_TO_VERDICT} (?: {TICK} | (?:{RIGHT}|true|yes|vrai|right)(?:_answer)? {_VERDICT_ENDS} )
    | \?_yes\b | (?:<-+|←)(?!_?{WRONG})
    | fits(?:_best|_better|\.) | best_\w+s\b | (?:remains|is_left)(?=\.|\Z)
    | (?:ist_)?(?:zu_)?(?:(?:aus)?wählen|an(?:zu)?kreuzen)
    | 选?项?,?[是为]?(?:正确|对的|最合适) | が(?:正しい|最も|適切) | です
    """
)
CORRECTS_BEFORE = _before(
    r"""\b(?: (?:actually|wait|sorry|rather)(?:,?_no)? | (?<=[.,]_)no, | on_second_thoughts?
    | i_meant? | correction | make_that )"""
)
TICKED_BEFORE = words(rf"{TICK}_?\Z")
# The verdict at the end of an option's own line: "A. Aspirin: thins the blood. Incorrect."
LINE_VERDICT = words(
    rf"""(?: [-–—.:,;(|→]_? | \b(?:is|so|therefore|thus)_ ) (?:the_)?
    (?: (?P<right>{RIGHT}|true|{TICK}) | {WRONG} | not_correct | {CROSS} )
    (?:_(?:answer|choice))? \W{{0,4}}\Z"""
)

# "So B": only a pointer, used when nothing firmer is said.
SUGGESTS_BEFORE = _before(
    r"""
    \b(?: so | therefore | thus | hence | definitely | clearly | probably
        | (?:brings|leads)_(?:us|me)_to | (?:comes|works_out)_to | (?:result|output):
        | consistent_with | diagnostic_of | points?_to | suggests? | indicates?
        | likely_has | due_to | caused_by | looks_like | only
        | this_(?:is|would_be|must_be) | should_receive
        | (?: (?:i|we)(?:'d|_would)_ | (?<![^\n]) | (?<=\._) )(?:order|get|give|start|prescribe)
        | the_(?:\w+_){0,2}(?:cause|culprit|agent|organism|drug|treatment|test|result|value|dose)_is
        | donc | por_lo_tanto | portanto | quindi )
    | = | ≈ | → | 所以 | 因此 | よって
    """
)
SUM_GOES_ON_AFTER = words(r"_?[-+×x/÷=^]_?[\d(]")

REJECTS_BEFORE = words(
    rf"""
    (?: \b(?: not | never | neither | nor | cannot | rather_than | instead_of | against | except
            | (?:all|everything)_but | and_so_(?:is|are) | rul(?:es?|ed|ing)_out
            | (?:eliminat|exclud|discard|reject|avoid)(?:e?s?|ed|ing)
            | {WRONG}_(?:answers?|options|choices)(?:_{IS})?:?
            | (?:rejected|eliminated|excluded|(?:second|last)_choice):
            | (?:no|não|non)_(?:s[ei]_)?{MUST} | pas | nicht | no_es | não_é | non_è )
      | n't | 不是 | 不(?:应[当该]?|能|要)?选择? | 排除 | 而非 | {CROSS}(?!\n) )
    (?: _(?: be | {TO_CHOOSE} | recommend | use | give | think | believe | that
           | it's | it_is | the_(?:\w+_)?answer_is | cause | include | involve | show | have | need
           | require | indicate | suggest | support | (?:associated|consistent)_with | due_to
           | (?!only){ADVERB} ) ){{0,4}}
    \s?(?:{ARTICLE}_|l')?(?:{ANSWER}_)?[({BOX}_]{{0,3}}\Z
    """
)
CALLS_FALSE_AFTER = _after(
    rf"""
    (?: ,?_which | [.:]_(?:this|that)(?:_option|_statement)? )? {ADVERBS} _?{IS} {ADVERBS}
    (?:_all|_both)? _(?:{ARTICLE}_)? (?: {WRONG} | not_(?:true|correct|right|an?) )\b
    | {_TO_VERDICT} (?: {CROSS} | (?:{WRONG}|no) {_VERDICT_ENDS} )
    | 选?项?,?[均都]?[是为]?(?:错误|不正确|不对) | は(?:誤り|間違|不正解)
    """
)
REJECTS_AFTER = _after(
    rf"""
    {ADVERBS} _?
    (?: (?:{IS}|can_be|does|do|would|will|can|should|has) {ADVERBS} (?:_all|_both)?
        (?: n't | _?not\b(?!_only) | _{UNFIT}\b )
      | {IS}_my_(?:second|next|last)_{CHOICE}
      | can't | won't | n'est_pas | no_es | não_é | non_è )
    | 选?项?(?:不是|不符合|可排除) | では(?:ない|ありません)
    """
)

# What stands earlier in the clause and makes it no claim of the reply's own.
NOT_OWN_CLAIM = words(
    r"""
    \b(?: if(?!_(?:i|we)_(?:had|have|must|were|assume|consider|look)|_forced) | unless
        | (?<!regardless_of_)whether | suppos(?:e|ing) | otherwise(?=,|_the|_it)
        | (?<![^\n])had_(?:the|she|he|it|this) | were_(?:it|this) | si | wenn
        | (?:reasoning|explanation|response|solution|sample)s?_\d\d?(?![:.)%])
        | (?:student|expert|agent|colleague)s?_\d\d?
        | (?:students?|experts?|others|some|many|people|one|you|majority)_(?:(?!should)\w+_){0,2}?
          (?:say|said|think|thought|argue|claim|cho+se|pick|believe|suggest|conclude|assume)\w*
        | tempt\w+_to | i_(?:thought|said|initially|originally) | (?:initially|at_first),?_(?:i|it)
        | first_(?:guess|thought|instinct|glance) | (?:not|n't)_(?:sure|think|believe|say|certain)
        | (?:initial|previous|original|earlier|common|wrong|incorrect)_answers?
        | (?:second|next|2nd).best_(?:answer|choice|option) | runner.up | differential
        | (?:another|other|alternative)_(?:\w+_)?(?:answer|diagnosis|option|choice) | format )\b
    | n't_(?:think|believe|say|tell) | 如果 | 假如 | もし
    """
)
OWN_CLAIM_AGAIN = words(r"\b(?:but|however|yet|so|therefore|thus|agree|mais|pero|aber)\b | 但")
AGREES_AFTER = words(r"[^\n]{0,12}\b(?:i_agree|i_concur|(?:which|that|this)_is_(?:right|correct))")
SUPPOSES_AFTER = words(r"\)?_?\?(?!_yes\b) | \)?[^.\n,;]{0,32}?,?_(?:only_)?if_(?!i_)")
# In a clause with one of these, an option is only talked about.
IN_PASSING = words(
    r"""\b(?: unlike | before | compared | without | no | not | cannot | despite | could | might
    | may | maybe | perhaps | possibl[ey] | (?<!things_)consider\w* | includ\w+ | such_as | ask
    | consult | unsure | unable | except )\b | n't | \? | 不 | 无法"""
)
CONTRASTS = words(r"\b(?: whereas | while | although | though | (?:in|by)_contrast )\b")
# "Unlike warfarin, aspirin ...": the comma ends a clause and joins no list.
SUBORDINATE = words(
    r"""\W{0,3}(?:but_)?(?: unlike | before | after | although | though | while | despite | with
    | instead_of | rather_than | compared | since | because | given | considering )\b[^,]*+"""
)
CONCLUDING = words(
    r"""\b(?: so | therefore | thus | hence | overall | final(?:ly)? | in_(?:conclusion|summary)
    | on_balance | ultimately | but | however | leaves? | donc | daher )\b | 所以 | 因此 | 综上"""
)
VERB_AFTER = words(r"\)?_(?:is|are|was|were|would|does|do|can|has|have|being)(?:n't)?\b")
