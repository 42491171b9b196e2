"""Words that say little of which skill a prompt needs, however rare they are in a catalogue.

A catalogue of fifty skills is too small to show that "idea" or "column" is commonplace. These
lists were written by a model, and are not counted from a corpus.
"""

GRAMMAR = """
    a about above after again against all almost along already also although always am among an
    and another any anyone anything are aren arent around as at be because been before being
    below between both but by can cannot cant could couldn couldnt d did didn didnt do does doesn
    doesnt doing don done dont down during e each either else enough etc even ever every
    everything few for from further g had has hasnt have havent having he her here hers him his
    how however i if im in instead into is isn isnt it its itself ive just let like ll m many may
    maybe me might mine more most much must my myself neither no nor not nothing now of off often
    on once one only onto or other others otherwise our ours out over own per please quite rather
    re really s same shall she should shouldn since so some someone something sometimes still
    such t than that thats the their theirs them then there theres these they this those though
    through thus to too under until up upon us ve versus very via vs was wasn wasnt we well were
    what whatever whats when whenever where whether which while who whom whose why will with
    within without won wont would wouldn yes yet you your yours yourself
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

FOREIGN = """
    al au aux avec ce ces com con da dans das de del dem den der des die du ein eine einen einer
    el em en es est esta este et la las le les los mit na os par para por pour que se sur um uma
    un una und une von zu
"""
"""These are grammar in Spanish, Portuguese, French or German, but may be names in English."""

CHORES = """
    alphabetical apply ascending assign attribute bigger bin black blank blue bool boolean
    bracket break bug capitalize cast character class col color colour comma comment
    comprehension concat concatenate copy crash csv cumulative datetime decimal default delete
    delimiter descending digit directory divide docstring drop dtype dump duplicate edit empty
    encoding exception exclude explode export extract field file filename filter fix flatten
    folder font format gray green grey grid header height hide indent insert install int iterate
    join json key lambda larger load log lowercase melt merge method missing module multiply
    nested null object package pad parameter parse path percent percentage pickle pip pivot
    prefix red redo regex rename repeat rerun reset reshape restart retry reverse revert rotate
    round save scale seed separator shift shorter shuffle skip slice smaller space split stack
    str strip subset subtract suffix swap syntax tab threshold tick timestamp traceback transpose
    trim truncate txt type typo undo unique update upgrade uppercase version warning white
    whitespace wide width wrap zip
"""
"""These name small edits to code, tables and charts, which seldom need a skill."""
