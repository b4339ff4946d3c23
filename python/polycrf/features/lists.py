"""The short English word lists of the report's features."""

CARDINALS = """
zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred
thousand million billion trillion
"""

ORDINALS = """
first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth fortieth
fiftieth sixtieth seventieth eightieth ninetieth hundredth thousandth millionth billionth
"""

TITLES = """
Adm Admiral Amb Ambassador Bishop Capt Captain Chancellor Cmdr Col Colonel Commander Cpl Dame Dean
Doctor Dr Father Fr Gen General Gov Governor Hon Imam Judge Justice King Lady Lieutenant Lord Lt
Madam Maj Major Mayor Messrs Minister Miss Mister Mr Mrs Ms Mx Officer Pastor Pres President Prince
Princess Prof Professor Pvt Queen Rabbi Rep Representative Rev Reverend Secretary Sen Senator
Sergeant Sgt Sheikh Sir Sister
"""

POSSESSIVE_PRONOUNS = "my mine your yours his her hers its our ours their theirs"

PERSONAL_PRONOUNS = "I me you he him she her it we us they them"

# Given names and surnames that are common where English is written.
PROPER_NAMES = """
Aaron Adam Adams Ahmed Alan Albert Alex Alexander Ali Alice Allen Alvarez Amanda Amber Amy Ana
Anderson Andrea Andrew Andy Angela Ann Anna Anne Anthony Antonio Arthur Ashley Bailey Baker Barbara
Barry Becky Ben Benjamin Bennett Beth Betty Beverly Bill Billy Bob Bobby Bonnie Brad Brandon Brenda
Brent Brian Brooks Brown Bruce Bryan Campbell Carl Carlos Carol Caroline Carolyn Carter Catherine
Cathy Chad Charles Charlie Charlotte Chen Cheryl Chris Christina Christine Christopher Cindy Claire
Clark Collins Connie Cook Cooper Cox Craig Cruz Cynthia Dale Dan Dana Daniel Danny Darren Dave
David Davis Dawn Debbie Deborah Debra Denise Dennis Derek Diana Diane Diaz Don Donald Donna Doris
Dorothy Doug Douglas Dylan Ed Edward Edwards Elaine Elizabeth Ellen Emily Emma Eric Erin Ethan
Eugene Evans Evelyn Fatima Fernandez Fisher Flores Foster Frances Frank Fred Gail Garcia Gary
George Gerald Glenn Gloria Gomez Gonzalez Gordon Grace Graham Gray Green Greg Gregory Gupta Hall
Hannah Hans Harold Harris Harry Heather Helen Henry Hernandez Hill Holly Howard Hughes Ian Isabel
Ivan Jack Jackie Jackson Jacob Jacqueline Jake James Jamie Jane Janet Janice Jason Jay Jean Jeff
Jeffrey Jennifer Jenny Jeremy Jerry Jesse Jessica Jill Jim Jimmy Joan Joe Joel John Johnny Johnson
Jon Jonathan Jones Jordan Jose Joseph Josh Joshua Joyce Juan Judith Judy Julia Julie Justin Karen
Kate Katherine Kathleen Kathryn Kathy Katie Kay Keith Kelly Ken Kenneth Kevin Khan Kim Kimberly
Kristen Kumar Kyle Larry Laura Lauren Lawrence Lee Leslie Lewis Li Linda Lisa Liu Liz Lopez Lori
Louis Louise Lucy Luis Luke Lynn Marc Margaret Maria Marie Marilyn Mario Mark Martha Martin
Martinez Mary Matt Matthew Megan Melissa Michael Michelle Miguel Mike Miller Mitchell Mohammed
Monica Moore Morgan Morris Muhammad Murphy Myers Nancy Natalie Nathan Neil Nelson Nguyen Nicholas
Nick Nicole Noah Oliver Olivia Omar Ortiz Pam Pamela Parker Pat Patel Patricia Patrick Paul Paula
Pedro Peggy Perez Pete Peter Peterson Phil Philip Phillip Phillips Pierre Priya Rachel Raj Ralph
Ramirez Randy Ray Raymond Rebecca Reed Richard Richardson Rick Rita Rivera Rob Robert Roberts Robin
Robinson Rodriguez Roger Rogers Ron Ronald Rose Ross Roy Russell Ruth Ryan Sally Sam Samantha
Samuel Sanchez Sanders Sandra Sara Sarah Scott Sean Shannon Sharon Shawn Sheila Shirley Simon Singh
Smith Sophia Stacy Stan Stanley Stephanie Stephen Steve Steven Stewart Stuart Sue Sullivan Susan
Suzanne Tammy Tanya Taylor Ted Teresa Terry Theresa Thomas Thompson Tim Timothy Tina Todd Tom Tony
Torres Tracy Travis Turner Tyler Valerie Victor Victoria Vincent Virginia Walker Walter Wang Ward
Watson Wayne Wei Wendy White William Williams Wilson Wong Wood Wright Wu Yang Young Zachary Zhang
"""
