# The public names. Editors and type checkers read this file, and so does __init__.py.

from wgr.api.convert import convert as convert
from wgr.api.curve import LearningCurves as LearningCurves
from wgr.api.curve import curve as curve
from wgr.api.evaluate import Evaluation as Evaluation
from wgr.api.evaluate import evaluate as evaluate
from wgr.api.fit import Fit as Fit
from wgr.api.fit import fit as fit
from wgr.api.gwas import Gwas as Gwas
from wgr.api.gwas import gwas as gwas
from wgr.api.heritability import Heritability as Heritability
from wgr.api.heritability import heritability as heritability
from wgr.api.predict import Prediction as Prediction
from wgr.api.predict import predict as predict
from wgr.api.project import Projection as Projection
from wgr.api.project import project_joint as project_joint
from wgr.api.project import project_mixture as project_mixture
from wgr.api.project import project_score as project_score
from wgr.api.qc import QualityControl as QualityControl
from wgr.api.qc import qc as qc
from wgr.api.select import Selection as Selection
from wgr.api.select import select as select
from wgr.api.simulate import Simulation as Simulation
from wgr.api.simulate import simulate as simulate
from wgr.api.study import cv as cv
from wgr.api.study import run as run
from wgr.api.study_results import CrossValidation as CrossValidation
from wgr.api.study_results import StudyResult as StudyResult
from wgr.genotypes.cohort import Cohort as Cohort
from wgr.io.cohorts import as_cohort as as_cohort
from wgr.io.people import read_table as read_table
from wgr.io.plink import read_plink as read_plink
from wgr.io.scores import read_scores as read_scores
from wgr.io.sumstats import read_sumstats as read_sumstats
from wgr.prediction.model import Model as Model
from wgr.runtime.errors import InputError as InputError
from wgr.settings.priors import BRR as BRR
from wgr.settings.priors import BayesA as BayesA
from wgr.settings.priors import BayesB as BayesB
from wgr.settings.priors import BayesC as BayesC
from wgr.settings.priors import BayesR as BayesR
from wgr.settings.priors import Beta as Beta
from wgr.settings.priors import Gamma as Gamma
from wgr.settings.priors import Lasso as Lasso
from wgr.settings.priors import Variance as Variance

__version__: str
