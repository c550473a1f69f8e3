"""The words that the patterns in `wording` and `revisions` are built from."""

import re


def words(pattern: str) -> re.Pattern[str]:
    """A pattern over plain, lower-case text. White space is layout, and `_` stands for a space."""
    return re.compile(pattern.replace("_", r"\ "), re.VERBOSE)


ADVERB = r"""(?: (?!unlikely|rarely|hardly|wrongly|incorrectly) \w{3,12}ly
    | therefore | thus | then | still | indeed | here | now | also | again | however | most | best
    | in_fact | of_course | far | by_far | almost | i_think | i_believe
    | donc | también | entonces | daher | somit | wohl | portanto | quindi )"""
ADVERBS = rf"(?: ,?_{ADVERB}\b,? ){{0,3}}"
IS = rf"""(?: (?: is | are | 's | was | remains | becomes | seems
    | (?:should|must|would|will|'d){ADVERBS}_be
    | (?:has|have|seems|appears|is_likely|is_going)_to_be
    | est | sont | serait | es | son | sería | ist | sind | lautet | é | são | è | sono )\b )"""
ARTICLE = r"(?: an? | the | la | les? | el | los | las | o | il | die | der | das | une? | una )"
BEST = r"""(?: correct | right | best | final | closest | preferred | safest | better
    | (?:most|more)_(?: likely | appropriate | accurate | probable | suitable | plausible
                      | consistent | fitting | reasonable | effective | specific ) )"""
ANSWER = r"""(?: answers? | ans | réponses? | respuestas? | antwort(?:en)? | lösung | respostas?
    | rispost[ae] | gabarito )"""
CHOICE = r"""(?: choices? | options? | selection | pick | letter | response | statements? | one
    | guess | propositions? | opci[oó]n | alternativa | opção | opzione )"""
TO_CHOOSE = r"""(?: choose | pick | select | mark | tick | circle | go_(?:with|for) | opt_for
    | choisir | retenir | cocher | sélectionner | répondre | opter_pour
    | elegir | escoger | seleccionar | marcar | optar_por | escolher | assinalar | selecionar
    | scegliere | selezionare | segnare )"""
MUST = r"""(?: should | must | (?:needs?|ha(?:ve|s)|ought)_to | faut | faudrait | doi[st] | devons
    | convient_de | hay_que | deb(?:e|o|emos) | dev(?:e|o|emos)(?:-se)? | bisogna | dobbiamo )"""
RIGHT = r"""(?: correct[eao]?s? | corret+[aoe]s? | exactes? | justes? | richtige? | korrekte?
    | giusta | esatta | certa )"""
WRONG = r"""(?: wrong | incorrect[eao]?s? | false | untrue | inaccurate | faux | fausses? | falsch
    | fals[ao]s? | incorret[ao]s? | errad[ao] | errat[ao] | sbagliat[ao] | inexactes? )"""
UNFIT = r"""(?: no | never | unlikely | less | (?:the_)?least | ruled_out | out | excluded
    | eliminated | contraindicated | inappropriate | ineffective | avoided | dangerous | harmful
    | unsafe | useless | unnecessary | unrelated | insufficient | irrelevant | miss | fail | worsen
    | (?:a_)?(?:poor|bad)_(?:choice|fit|option) | tempting | (?:a_)?distractors? | nicht )"""
AND = r"(?: and | & | \+ | as_well_as | et | y | e | und | 和 | 与 | 及 | と )"
OR = r"(?: or | and/or | / | ou | o | oder | oppure | vs\.? | 或者? | 还是 | か | または )"
TICK = "[✅✔✓☑]"
CROSS = "[❌✗✘]"
