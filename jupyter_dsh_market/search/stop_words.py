"""Words that say little of which skill a prompt needs, however rare they are in a catalogue.

A catalogue of fifty skills is too small to show that "idea" or "column" is commonplace. These
lists were written by a model, and are not counted from a corpus.
"""

GRAMMAR = """
    a about above after again against all almost along already also although always am among an
    and another any anyone anything are aren around as at be because been before being below
    between both but by can cannot could couldn d did didn do does doesn doing don done down
    during e each either else enough etc even ever every everything few for from further g had
    has have having he her here hers him his how however i if in instead into is isn it its
    itself just let like ll m many may maybe me might mine more most much must my myself neither
    no nor not nothing now of off often on once one only onto or other others otherwise our ours
    out over own per please quite rather re really s same shall she should shouldn since so some
    someone something sometimes still such t than that the their theirs them then there these
    they this those though through thus to too under until up upon us ve very via was wasn we
    well were what whatever when whenever where whether which while who whom whose why will with
    within without won would wouldn yes yet you your yours yourself
"""

EVERYDAY = """
    able actual add ago answer appear ask back bad become begin believe best better big bit
    bring call care case cause certain change check choose clear close come common compare
    consider contain continue correct country course create current day decide describe
    difference different easy eight end entire exact example exist expect explain fact fail
    false far feel figure fill find fine finish first five follow four full general generate get
    give given good got great guess half hand happen hard hear hello help hi high hold hope hour
    idea imagine important include inside keep kind know large last late later lead learn least
    leave left less life line list little live long look lot low made main make matter middle
    mind minute miss month morning move name near need never new next nice night nine number ok
    okay old open outside part people perhaps person pick place plan point possible pretty
    probably problem proper provide put question quick ready real reason recommend remove
    replace result return right run said say second see seem set seven several short show side
    simple single six small sorry specific start state step stop story suggest suppose sure take
    talk tell ten thank thing think thought three time today told top total true try turn two
    type understand use used using usual want way week went whole word work world write wrong
    year
"""

NOTEBOOK = """
    append argument array average axis bar calculate cell code column compute convert
    count data dataframe date df dict dictionary element entry equal error float frame function
    group import index input integer item label legend length loop matrix max maximum mean
    median min minimum nan none notebook np numeric numpy order output pandas pd plot plt print
    python random range row script select series shape size sort string sum table text title
    tuple value variable vector zero
"""
