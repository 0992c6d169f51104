BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('v3.2.0.a');
CREATE TABLE studies (
	study_id INTEGER NOT NULL, 
	study_name VARCHAR(512) NOT NULL, 
	PRIMARY KEY (study_id)
);
INSERT INTO "studies" VALUES(1,'rm-ml-beep');
CREATE TABLE study_directions (
	study_direction_id INTEGER NOT NULL, 
	direction VARCHAR(8) NOT NULL, 
	study_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	PRIMARY KEY (study_direction_id), 
	UNIQUE (study_id, objective), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_directions" VALUES(1,'MINIMIZE',1,0);
CREATE TABLE study_system_attributes (
	study_system_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_system_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_system_attributes" VALUES(1,1,'dashboard:objective_names','["dev WER"]');
INSERT INTO "study_system_attributes" VALUES(2,1,'optuna_asr:about','{"id": "3eaaa3eb34f5d6c26b6518a0", "corpus": "beep", "wrapped": false, "opened": 1799079044.666647, "rebuild": ["optuna-asr", "run", "rm-ml", "--corpus", "beep"], "cache": ".optuna-asr", "mlflow": "mlflow.db"}');
INSERT INTO "study_system_attributes" VALUES(3,1,'optuna_asr:revisions','[{"settings": {"recipe": "rm-ml", "seed": 0, "corpus": "47d00480f2c8023a4c636bd0", "--speakers": "corpus", "--device": "cpu", "--backend": "builtin"}, "parameters": {"states": "100:300:log", "gaussians": "100:1200:log", "beam": 15.0}, "limits": {}, "start": {"states": 120, "gaussians": 300}, "sources": {"the code of features": "9928964104d2cfca803ec3cc", "the code of normalisation": "0f8d368f6f0d5adcbde46f16", "the code of normalise": "f550d2653167f86ca03c0995", "the code of lexicon": "de2f81548d498480087d541d", "the code of transcripts": "acb2015e1e31c5ac14d89027", "the code of monophones": "86bf5da6f116550e1d5c2bfe", "the code of align": "f537761d1080a4b423706fc2", "the code of triphones": "4ba9e530d21bc442441cb3c1", "the code of grammar": "77cb573832bcbade214b0a18", "the code of decoding_graph": "5e9f04507779539c233ffbb6", "the code of score": "38debca5902edb192800a4fa"}, "start_key": "0719abe5f25b8963b20e5e91"}, {"settings": {"recipe": "rm-ml", "seed": 0, "corpus": "47d00480f2c8023a4c636bd0", "--speakers": "corpus", "--device": "cpu", "--backend": "builtin"}, "parameters": {"states": "100:400:log", "gaussians": "100:1200:log", "beam": 15.0}, "limits": {"model_mb": 9.0}, "start": {"states": 120, "gaussians": 300}, "sources": {"the code of features": "9928964104d2cfca803ec3cc", "the code of normalisation": "0f8d368f6f0d5adcbde46f16", "the code of normalise": "f550d2653167f86ca03c0995", "the code of lexicon": "de2f81548d498480087d541d", "the code of transcripts": "acb2015e1e31c5ac14d89027", "the code of monophones": "86bf5da6f116550e1d5c2bfe", "the code of align": "f537761d1080a4b423706fc2", "the code of triphones": "4ba9e530d21bc442441cb3c1", "the code of grammar": "77cb573832bcbade214b0a18", "the code of decoding_graph": "5e9f04507779539c233ffbb6", "the code of score": "38debca5902edb192800a4fa"}, "start_key": "0719abe5f25b8963b20e5e91"}]');
INSERT INTO "study_system_attributes" VALUES(4,1,'optuna_asr:tuner:6ca4904f','{"host": "host", "pid": 14101, "token": "6ca4904f", "heard": 1799079035.7798216, "ending": "finished", "error": null}');
INSERT INTO "study_system_attributes" VALUES(5,1,'optuna_asr:scored','{"0": {"system": {"dev": {"wer": 0.0, "errors": 0, "words": 24, "lm_weight": 12.0, "penalty": 0.0}, "test": {"wer": 0.0, "errors": 0, "words": 24, "lm_weight": 12.0, "penalty": 0.0}, "test_alone": {"wer": 0.0, "errors": 0, "words": 24, "lm_weight": 12.0, "penalty": 0.0}, "model": "models/rm-ml-beep", "acoustic_model": ".optuna-asr/stages/triphones-67fad203593c60f68e15aecf", "stages": [{"name": "features", "seconds": 0.102, "cached": false, "cpu_seconds": 0.084}, {"name": "normalisation", "seconds": 0.01, "cached": false, "cpu_seconds": 0.004}, {"name": "normalise", "seconds": 0.006, "cached": false, "cpu_seconds": 0.007}, {"name": "lexicon", "seconds": 0.002, "cached": false, "cpu_seconds": 0.003}, {"name": "transcripts", "seconds": 0.003, "cached": false, "cpu_seconds": 0.004}, {"name": "monophones", "seconds": 0.143, "cached": false, "cpu_seconds": 0.072}, {"name": "align", "seconds": 0.018, "cached": false, "cpu_seconds": 0.012}, {"name": "triphones", "seconds": 0.086, "cached": false, "cpu_seconds": 0.045}, {"name": "align_2", "seconds": 0.031, "cached": false, "cpu_seconds": 0.014}, {"name": "triphones_2", "seconds": 0.126, "cached": false, "cpu_seconds": 0.062}, {"name": "features_2", "seconds": 0.088, "cached": false, "cpu_seconds": 0.033}, {"name": "normalise_2", "seconds": 0.012, "cached": false, "cpu_seconds": 0.007}, {"name": "grammar", "seconds": 0.032, "cached": false, "cpu_seconds": 0.026}, {"name": "decoding_graph", "seconds": 0.003, "cached": false, "cpu_seconds": 0.004}, {"name": "score", "seconds": 0.019, "cached": false, "cpu_seconds": 0.018}, {"name": "features_3", "seconds": 0.135, "cached": false, "cpu_seconds": 0.063}, {"name": "normalise_3", "seconds": 0.014, "cached": false, "cpu_seconds": 0.008}, {"name": "score_2", "seconds": 0.054, "cached": false, "cpu_seconds": 0.022}, {"name": "features_4", "seconds": 0.075, "cached": false, "cpu_seconds": 0.034}, {"name": "normalise_4", "seconds": 0.01, "cached": false, "cpu_seconds": 0.007}, {"name": "score_3", "seconds": 0.023, "cached": false, "cpu_seconds": 0.015}, {"name": "fingerprints", "seconds": 0.017, "cached": false, "cpu_seconds": 0.01}, {"name": "fingerprints_2", "seconds": 0.006, "cached": false, "cpu_seconds": 0.006}, {"name": "recognizer", "seconds": 0.011, "cached": false, "cpu_seconds": 0.011}]}, "details": {"metrics": {"rtf": 0.0004416526136363785, "model_mb": 0.062594}, "mistakes": {}, "utterances": [0, 0, 0, 0, 0, 0, 0, 0], "folders": ["features-51b5016341af4414663e9805", "normalisation-2cb7b91b2243529363e6b93b", "normalise-6ec3628f128b9bff56b0b435", "lexicon-e5ea7dcc982b55972ca4f261", "transcripts-ccfa8049721de0360736997e", "monophones-b1abcf0cdc17933242fad463", "align-3c5f3f41386ecf529182924c", "triphones-10200afaeca8ea82a155be72", "align-14bd3914233005841b18ee08", "triphones-67fad203593c60f68e15aecf", "features-6fb78222ac3f10c6a25c45df", "normalise-a67b25dc2948879f182c2a72", "grammar-0db6a6df043e0122e48fa578", "decoding_graph-565d481ae780c574644dee38", "score-4903c466f5bbf4c06f8c0a91", "features-376bbf0eff1f8b39381b61a6", "normalise-e774a1d8d779df53aca92194", "score-9e4469d0167f23ca6081938d", "fingerprints-705faf4023666e24e4f7ce6c", "fingerprints-d2214ac9f1d35c6c69c24bcb", "recognizer-aa42bfa0b8c3c582c8840a88", "features-6a2184c4010055d6bf035006", "normalise-2f619c6576c11c9d0778635c", "score-4facb2d3269a0db2b8f7e4a1"]}, "key": "8afa81fc031928540a9eb849", "exported": true}}');
INSERT INTO "study_system_attributes" VALUES(6,1,'optuna_asr:tuner:8887c9a0','{"host": "host", "pid": 14196, "token": "8887c9a0", "heard": 1799079051.3887732, "ending": "finished", "error": null}');
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_user_attributes" VALUES(1,1,'definition','{"format": 4, "recipe": "rm-ml", "seed": 0, "corpus": "47d00480f2c8023a4c636bd0", "--speakers": "corpus", "--device": "cpu", "--backend": "builtin", "limit on model_mb": 9.0, "parameter states": "100:400:log", "parameter gaussians": "100:1200:log", "parameter beam": 15.0}');
INSERT INTO "study_user_attributes" VALUES(2,1,'seconds','8.207658420998996');
INSERT INTO "study_user_attributes" VALUES(3,1,'mlflow_runs','{"de6f7e12bfe144f2b160da5dfc652ab1": 2}');
CREATE TABLE trial_heartbeats (
	trial_heartbeat_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	heartbeat DATETIME NOT NULL, 
	PRIMARY KEY (trial_heartbeat_id), 
	UNIQUE (trial_id), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_intermediate_values (
	trial_intermediate_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	step INTEGER NOT NULL, 
	intermediate_value FLOAT, 
	intermediate_value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_intermediate_value_id), 
	UNIQUE (trial_id, step), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_params (
	param_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	param_name VARCHAR(512), 
	param_value FLOAT, 
	distribution_json TEXT, 
	PRIMARY KEY (param_id), 
	UNIQUE (trial_id, param_name), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_params" VALUES(1,1,'states',120.0,'{"name": "IntDistribution", "attributes": {"log": true, "step": 1, "low": 100, "high": 300}}');
INSERT INTO "trial_params" VALUES(2,1,'gaussians',300.0,'{"name": "IntDistribution", "attributes": {"log": true, "step": 1, "low": 100, "high": 1200}}');
INSERT INTO "trial_params" VALUES(3,2,'states',189.0,'{"name": "IntDistribution", "attributes": {"log": true, "step": 1, "low": 100, "high": 400}}');
INSERT INTO "trial_params" VALUES(4,2,'gaussians',468.0,'{"name": "IntDistribution", "attributes": {"log": true, "step": 1, "low": 100, "high": 1200}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_system_attributes" VALUES(1,1,'fixed_params','{"states": 120, "gaussians": 300}');
INSERT INTO "trial_system_attributes" VALUES(2,1,'optuna_asr:origin','{"revision": 0, "key": "0719abe5f25b8963b20e5e91"}');
INSERT INTO "trial_system_attributes" VALUES(3,1,'optuna_asr:record','{"stages": [{"name": "features", "seconds": 0.102, "cached": false, "cpu_seconds": 0.084}, {"name": "normalisation", "seconds": 0.01, "cached": false, "cpu_seconds": 0.004}, {"name": "normalise", "seconds": 0.006, "cached": false, "cpu_seconds": 0.007}, {"name": "lexicon", "seconds": 0.002, "cached": false, "cpu_seconds": 0.003}, {"name": "transcripts", "seconds": 0.003, "cached": false, "cpu_seconds": 0.004}, {"name": "monophones", "seconds": 0.143, "cached": false, "cpu_seconds": 0.072}, {"name": "align", "seconds": 0.018, "cached": false, "cpu_seconds": 0.012}, {"name": "triphones", "seconds": 0.086, "cached": false, "cpu_seconds": 0.045}, {"name": "align_2", "seconds": 0.031, "cached": false, "cpu_seconds": 0.014}, {"name": "triphones_2", "seconds": 0.126, "cached": false, "cpu_seconds": 0.062}, {"name": "features_2", "seconds": 0.088, "cached": false, "cpu_seconds": 0.033}, {"name": "normalise_2", "seconds": 0.012, "cached": false, "cpu_seconds": 0.007}, {"name": "grammar", "seconds": 0.032, "cached": false, "cpu_seconds": 0.026}, {"name": "decoding_graph", "seconds": 0.003, "cached": false, "cpu_seconds": 0.004}, {"name": "score", "seconds": 0.019, "cached": false, "cpu_seconds": 0.018}], "trial_limit": null, "killed": false, "last_lines": [], "dev": {"wer": 0.0, "errors": 0, "words": 24, "lm_weight": 12.0, "penalty": 0.0}, "details": {"metrics": {"rtf": 0.0004416526136363785, "model_mb": 0.062594}, "mistakes": {}, "utterances": [], "folders": ["features-51b5016341af4414663e9805", "normalisation-2cb7b91b2243529363e6b93b", "normalise-6ec3628f128b9bff56b0b435", "lexicon-e5ea7dcc982b55972ca4f261", "transcripts-ccfa8049721de0360736997e", "monophones-b1abcf0cdc17933242fad463", "align-3c5f3f41386ecf529182924c", "triphones-10200afaeca8ea82a155be72", "align-14bd3914233005841b18ee08", "triphones-67fad203593c60f68e15aecf", "features-6fb78222ac3f10c6a25c45df", "normalise-a67b25dc2948879f182c2a72", "grammar-0db6a6df043e0122e48fa578", "decoding_graph-565d481ae780c574644dee38", "score-4903c466f5bbf4c06f8c0a91"]}}');
INSERT INTO "trial_system_attributes" VALUES(4,1,'constraints:model_mb','-8.937406');
INSERT INTO "trial_system_attributes" VALUES(5,1,'constraints','[-8.937406]');
INSERT INTO "trial_system_attributes" VALUES(6,2,'optuna_asr:origin','{"revision": 1, "key": "0aba09050eb617790450a2da"}');
INSERT INTO "trial_system_attributes" VALUES(7,2,'optuna_asr:plan','{"params": {"gaussians": 468, "states": 189}, "seconds": 0.05497347700111277}');
INSERT INTO "trial_system_attributes" VALUES(8,2,'optuna_asr:record','{"stages": [{"name": "features", "seconds": 0.102, "cached": true, "cpu_seconds": 0.084}, {"name": "normalisation", "seconds": 0.01, "cached": true, "cpu_seconds": 0.004}, {"name": "normalise", "seconds": 0.006, "cached": true, "cpu_seconds": 0.007}, {"name": "lexicon", "seconds": 0.002, "cached": true, "cpu_seconds": 0.003}, {"name": "transcripts", "seconds": 0.003, "cached": true, "cpu_seconds": 0.004}, {"name": "monophones", "seconds": 0.143, "cached": true, "cpu_seconds": 0.072}, {"name": "align", "seconds": 0.018, "cached": true, "cpu_seconds": 0.012}, {"name": "triphones", "seconds": 0.086, "cached": true, "cpu_seconds": 0.045}, {"name": "align_2", "seconds": 0.031, "cached": true, "cpu_seconds": 0.014}, {"name": "triphones_2", "seconds": 0.129, "cached": false, "cpu_seconds": 0.061}, {"name": "features_2", "seconds": 0.088, "cached": true, "cpu_seconds": 0.033}, {"name": "normalise_2", "seconds": 0.012, "cached": true, "cpu_seconds": 0.007}, {"name": "grammar", "seconds": 0.032, "cached": true, "cpu_seconds": 0.026}, {"name": "decoding_graph", "seconds": 0.003, "cached": true, "cpu_seconds": 0.004}, {"name": "score", "seconds": 0.017, "cached": false, "cpu_seconds": 0.011}], "trial_limit": null, "killed": false, "last_lines": [], "dev": {"wer": 0.0, "errors": 0, "words": 24, "lm_weight": 12.0, "penalty": 0.0}, "details": {"metrics": {"rtf": 0.00029114852272727675, "model_mb": 0.062594}, "mistakes": {}, "utterances": [], "folders": ["features-51b5016341af4414663e9805", "normalisation-2cb7b91b2243529363e6b93b", "normalise-6ec3628f128b9bff56b0b435", "lexicon-e5ea7dcc982b55972ca4f261", "transcripts-ccfa8049721de0360736997e", "monophones-b1abcf0cdc17933242fad463", "align-3c5f3f41386ecf529182924c", "triphones-10200afaeca8ea82a155be72", "align-14bd3914233005841b18ee08", "triphones-44a27216c943e80e916e094a", "features-6fb78222ac3f10c6a25c45df", "normalise-a67b25dc2948879f182c2a72", "grammar-0db6a6df043e0122e48fa578", "decoding_graph-565d481ae780c574644dee38", "score-54839675df5b451c4089ab04", "features-376bbf0eff1f8b39381b61a6", "normalise-e774a1d8d779df53aca92194", "fingerprints-705faf4023666e24e4f7ce6c", "fingerprints-d2214ac9f1d35c6c69c24bcb", "features-6a2184c4010055d6bf035006", "normalise-2f619c6576c11c9d0778635c"]}}');
INSERT INTO "trial_system_attributes" VALUES(9,2,'constraints:model_mb','-8.937406');
INSERT INTO "trial_system_attributes" VALUES(10,2,'constraints','[-8.937406]');
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'owner','{"host": "host", "pid": 14101, "token": "6ca4904f", "heard": 1799079029.0744665}');
INSERT INTO "trial_user_attributes" VALUES(2,1,'cost','0.6815437217812019');
INSERT INTO "trial_user_attributes" VALUES(3,1,'cached_stages','[[[], 0.5366129547802871], [["gaussians", "states"], 0.14493076700091478]]');
INSERT INTO "trial_user_attributes" VALUES(5,2,'owner','{"host": "host", "pid": 14196, "token": "8887c9a0", "heard": 1799079045.1548285}');
INSERT INTO "trial_user_attributes" VALUES(6,2,'cost','0.6829066567808355');
INSERT INTO "trial_user_attributes" VALUES(7,2,'cached_stages','[[[], 0.5366129547802871], [["gaussians", "states"], 0.14629370200054836]]');
INSERT INTO "trial_user_attributes" VALUES(8,1,'test_wer','0.0');
CREATE TABLE trial_values (
	trial_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	value FLOAT, 
	value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_value_id), 
	UNIQUE (trial_id, objective), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_values" VALUES(1,1,0,0.0,'FINITE');
INSERT INTO "trial_values" VALUES(2,2,0,0.0,'FINITE');
CREATE TABLE trials (
	trial_id INTEGER NOT NULL, 
	number INTEGER, 
	study_id INTEGER, 
	state VARCHAR(8) NOT NULL, 
	datetime_start DATETIME, 
	datetime_complete DATETIME, 
	PRIMARY KEY (trial_id), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2027-01-04 16:10:29.032652','2027-01-04 16:10:30.949653');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2027-01-04 16:10:45.070133','2027-01-04 16:10:50.959000');
CREATE TABLE version_info (
	version_info_id INTEGER NOT NULL, 
	schema_version INTEGER, 
	library_version VARCHAR(256), 
	PRIMARY KEY (version_info_id), 
	CHECK (version_info_id=1)
);
INSERT INTO "version_info" VALUES(1,12,'5.1.0');
CREATE UNIQUE INDEX ix_studies_study_name ON studies (study_name);
CREATE INDEX ix_trials_study_id ON trials (study_id);
COMMIT;
