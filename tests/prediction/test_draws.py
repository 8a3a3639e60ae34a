"""What ArviZ and `predict` get from a result, before and after it is stored."""

import pickle

import arviz as az
import numpy as np
import pandas as pd
import pytest

import ideomotor
from ideomotor import InputError
from tests.prediction.people import LOGISTIC, fit

pytestmark = pytest.mark.filterwarnings("ignore:Variables .* look", "ignore:Estimated shape")


def test_arviz_takes_the_posterior_as_it_is(tmp_path):
    study = ideomotor.simulate("fbm-ddm:plain=yes", 2, 80).assign(cue=np.arange(160) % 2)
    result = fit(study, ["ddm:plain=yes", "fbm-ddm:plain=yes"], vary="drift=cue", out=tmp_path)
    loaded = ideomotor.load(tmp_path)
    draws = loaded.posterior
    assert "importance resampling" in draws["posterior"].attrs["sampling_method"]
    assert len(draws["posterior"].mean("draw").to_dataframe()) == 8
    assert "boundary[1, ddm:plain=yes]" in az.summary(draws).index
    loos = {
        name: az.loo(draws, var_name=name, pointwise=True)
        for name in ("ddm:plain=yes", "fbm-ddm:plain=yes")
    }
    for row in result.comparison.itertuples():
        assert loos[row.model].elpd == pytest.approx(row.elpd_loo, abs=1)
    errors = az.compare(loos, round_to="none")["dse"]
    assert errors.max() == pytest.approx(result.comparison["elpd_difference_se"].max(), rel=0.2)
    np.testing.assert_allclose(draws["observed_data"]["rt (ddm:plain=yes)"], study["rt"], rtol=1e-6)
    assert az.plot_ppc_dist(draws, var_names="rt (ddm:plain=yes)", num_samples=2)
    predicted = result.predict(draws=3)
    assert len(predicted) == 2 * 3 * len(study) and set(predicted["draw"]) == {0, 1, 2}
    assert predicted["stimulus"][:80].tolist() == study["stimulus"][:80].tolist()
    for copy in (loaded, pickle.loads(pickle.dumps(result))):
        pd.testing.assert_frame_equal(copy.predict(draws=3), predicted)


def test_a_users_file_is_run_after_load_only_if_it_is_named(tmp_path):
    study = ideomotor.simulate(LOGISTIC, 2, 60).assign(hand=np.arange(120) % 2)
    result = fit(study, LOGISTIC, by="hand", out=tmp_path)
    bare, given = ideomotor.load(tmp_path), ideomotor.load(tmp_path, models=LOGISTIC)
    assert len(az.summary(bare.posterior)) == 8
    for use in (bare.predict, lambda: az.loo(bare.posterior)):
        with pytest.raises(InputError, match="runs no file"):
            use()
    assert az.loo(given.posterior).elpd == pytest.approx(result.fits["elpd_loo"].sum(), abs=1)
    assert len(az.compare({"fresh": result.posterior, "loaded": given.posterior})) == 2
    assert az.plot_ppc_dist(given.posterior, num_samples=2)
    assert len(given.predict()) == len(study)


def test_a_robust_models_loo_is_the_same_in_arviz():
    result = fit(ideomotor.simulate("tracking", 1, 12), "tracking")
    assert az.loo(result.posterior).elpd == pytest.approx(result.fits["elpd_loo"].item(), abs=1.5)
    assert result.posterior["observed_data"]["tracking error"].shape == (12,)
    assert np.isfinite(result.posterior["observed_data"]["tracking error"]).all()


def test_a_result_without_its_study_says_so():
    with pytest.raises(InputError, match="Run fit"):
        ideomotor.Result("measure", {}, {}).predict()
