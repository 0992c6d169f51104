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
INSERT INTO "studies" VALUES(1,'mgb-ng-beep');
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
INSERT INTO "study_system_attributes" VALUES(2,1,'optuna_asr:scored','{"0": {"system": {"model": "models/mgb-ng-beep", "params": {"units": 16, "layers": 4, "states": 60, "epochs": 15, "network": "cnn-tdnn", "augmentation": 2.0, "learning_rate": 0.01, "weight_decay": 0.3, "dropout": 0.1, "passes": 2.0, "updates": 0, "criterion": "mmi", "boost": 0.0, "smoothing": 0.03, "optimizer": "ng", "fisher": "kronecker", "hessian": "covariance-blocks", "damping": 0.3, "step_scale": 1.25, "acoustic_scale": 0.6, "beam": 15.0}, "dev": {"wer": 0.0, "errors": 0, "words": 24, "lm_weight": 1.667, "penalty": 0.0}, "metrics": {"rtf": 0.0006407423862500846, "model_mb": 0.072612}, "test": {"wer": 0.0, "errors": 0, "words": 24, "lm_weight": 1.667, "penalty": 0.0}, "acoustic_model": ".optuna-asr/stages/sequence_train-34041253e4234241b9de510b", "stages": [{"name": "features", "seconds": 0.232, "cpu_seconds": 0.163, "cached": false}, {"name": "normalisation", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "normalise", "seconds": 0.009, "cpu_seconds": 0.006, "cached": false}, {"name": "features_2", "seconds": 0.044, "cpu_seconds": 0.031, "cached": false}, {"name": "normalisation_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "normalise_2", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "lexicon", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "transcripts", "seconds": 0.003, "cpu_seconds": 0.002, "cached": false}, {"name": "monophones", "seconds": 0.053, "cpu_seconds": 0.047, "cached": false}, {"name": "align", "seconds": 0.009, "cpu_seconds": 0.006, "cached": false}, {"name": "triphones", "seconds": 0.043, "cpu_seconds": 0.029, "cached": false}, {"name": "align_2", "seconds": 0.009, "cpu_seconds": 0.005, "cached": false}, {"name": "targets", "seconds": 0.012, "cpu_seconds": 0.007, "cached": false}, {"name": "frame_train", "seconds": 1.43, "cpu_seconds": 1.23, "cached": false}, {"name": "features_3", "seconds": 0.024, "cpu_seconds": 0.016, "cached": false}, {"name": "normalise_3", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "grammar", "seconds": 0.038, "cpu_seconds": 0.014, "cached": false}, {"name": "decoding_graph", "seconds": 0.003, "cpu_seconds": 0.002, "cached": false}, {"name": "sequence_train", "seconds": 0.319, "cpu_seconds": 0.237, "cached": false}, {"name": "score", "seconds": 0.022, "cpu_seconds": 0.018, "cached": false}, {"name": "features_4", "seconds": 0.031, "cpu_seconds": 0.031, "cached": false}, {"name": "normalise_4", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}, {"name": "score_2", "seconds": 0.048, "cpu_seconds": 0.025, "cached": false}, {"name": "fingerprints", "seconds": 0.007, "cpu_seconds": 0.005, "cached": false}, {"name": "fingerprints_2", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "recognizer", "seconds": 0.015, "cpu_seconds": 0.011, "cached": false}]}, "details": {"metrics": {"rtf": 0.0006407423862500846, "model_mb": 0.072612}, "mistakes": {}, "utterances": [0, 0, 0, 0, 0, 0, 0, 0], "folders": ["features-1053628ef676ee70d5364a19", "normalisation-1f3c2d8281b398194ff5994d", "normalise-d06ed26d3bb2dbdb3817c3ef", "features-592effc0a5ecb6b375e770d3", "normalisation-1726c79c4cd793d8a867296b", "normalise-63d68e5d7f7d60c7df365358", "lexicon-e5ea7dcc982b55972ca4f261", "transcripts-9812c8dfde2aa5324f73823a", "monophones-eb6af9de1d9340989439b557", "align-a2cbc7c08354c4afef66dd27", "triphones-056e4a2813a548980596df7d", "align-d47cfc444dbbd3467b171186", "targets-8893b0d527e574c27b9885ad", "frame_train-b1c8543f9898a387360f8638", "features-66d48a9ff2a06c4c4a3c21b5", "normalise-ba28b96ed63f499e4e33c3fe", "grammar-0db6a6df043e0122e48fa578", "decoding_graph-e78da23ea878ce9749fa7f3c", "sequence_train-34041253e4234241b9de510b", "score-63759455e45c45e16944d840", "features-54a0d92957342b4aea2553c6", "normalise-0577364ba87a7c5794f8bfeb", "score-7c1dc4d141c4c24305607151", "fingerprints-93042f47f421e60b739614e5", "fingerprints-c78ebb7190807c2e3aa7da71", "recognizer-38afaab809a73ae5880ada9d"], "model": null}}}');
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_user_attributes" VALUES(1,1,'definition','{"format": 3, "recipe": "mgb-ng", "corpus": "47d00480f2c8023a4c636bd0", "--speakers": "file", "seed": 0, "parameter units": 16, "parameter layers": "3:6", "parameter states": 60, "parameter epochs": 15, "parameter network": "cnn-tdnn", "parameter augmentation": "1.0:3.0:step=0.5", "parameter learning_rate": 0.01, "parameter weight_decay": 0.3, "parameter dropout": 0.1, "parameter passes": 2.0, "parameter updates": 0, "parameter criterion": "mmi,mpe,smbr", "parameter boost": 0.0, "parameter smoothing": 0.03, "parameter optimizer": "ng", "parameter fisher": "kronecker", "parameter hessian": "covariance-blocks", "parameter damping": "0.01:10.0:log", "parameter step_scale": "0.25:2.0:log", "parameter acoustic_scale": "0.15:1.0:log", "parameter beam": 15.0}');
INSERT INTO "study_user_attributes" VALUES(2,1,'about','{"corpus": "beep", "opened": 1798913997.7186074, "wrapped": false, "rebuild": ["optuna-asr", "run", "mgb-ng", "--corpus", "beep"]}');
INSERT INTO "study_user_attributes" VALUES(3,1,'mlflow_runs','{"d0f51d4f47fa4058af4d9db94679924f": 2}');
INSERT INTO "study_user_attributes" VALUES(4,1,'seconds','11.945148058000086');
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
INSERT INTO "trial_intermediate_values" VALUES(1,1,0,0.0,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(2,1,1,0.0,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(3,1,2,0.0,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(4,2,0,0.0,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(5,2,1,0.0,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(6,2,2,0.0,'FINITE');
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
INSERT INTO "trial_params" VALUES(1,1,'layers',4.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 3, "high": 6}}');
INSERT INTO "trial_params" VALUES(2,1,'augmentation',2.0,'{"name": "FloatDistribution", "attributes": {"step": 0.5, "low": 1.0, "high": 3.0, "log": false}}');
INSERT INTO "trial_params" VALUES(3,1,'criterion',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["mmi", "mpe", "smbr"]}}');
INSERT INTO "trial_params" VALUES(4,1,'damping',0.3,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.01, "high": 10.0, "log": true}}');
INSERT INTO "trial_params" VALUES(5,1,'step_scale',1.25,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.25, "high": 2.0, "log": true}}');
INSERT INTO "trial_params" VALUES(6,1,'acoustic_scale',0.6,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.15, "high": 1.0, "log": true}}');
INSERT INTO "trial_params" VALUES(7,2,'layers',4.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 3, "high": 6}}');
INSERT INTO "trial_params" VALUES(8,2,'augmentation',2.0,'{"name": "FloatDistribution", "attributes": {"step": 0.5, "low": 1.0, "high": 3.0, "log": false}}');
INSERT INTO "trial_params" VALUES(9,2,'criterion',2.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["mmi", "mpe", "smbr"]}}');
INSERT INTO "trial_params" VALUES(10,2,'damping',2.9241519223448786402e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.01, "high": 10.0, "log": true}}');
INSERT INTO "trial_params" VALUES(11,2,'step_scale',8.29372351518140149551e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.25, "high": 2.0, "log": true}}');
INSERT INTO "trial_params" VALUES(12,2,'acoustic_scale',4.21819154925371309072e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.15, "high": 1.0, "log": true}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_system_attributes" VALUES(1,1,'fixed_params','{"layers": 4, "augmentation": 2.0, "criterion": "mmi", "damping": 0.3, "step_scale": 1.25, "acoustic_scale": 0.6}');
INSERT INTO "trial_system_attributes" VALUES(2,2,'optuna_asr:plan','{"params": {"acoustic_scale": 0.4218191549253713, "augmentation": 2.0, "criterion": "smbr", "damping": 0.29241519223448786, "layers": 4, "step_scale": 0.8293723515181401}, "seconds": 0.05460924100043485}');
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'owner','{"host": "host", "pid": 13309, "token": "e290607c", "heard": 1798913997.8461988}');
INSERT INTO "trial_user_attributes" VALUES(2,1,'cost','2.262619238998923');
INSERT INTO "trial_user_attributes" VALUES(3,1,'cached_stages','[[[], 0.49113771699921926], [["acoustic_scale", "augmentation", "criterion", "damping", "layers", "step_scale"], 0.34118182200018055], [["augmentation", "layers"], 1.430299699999523]]');
INSERT INTO "trial_user_attributes" VALUES(4,1,'stages','[{"name": "features", "seconds": 0.232, "cpu_seconds": 0.163, "cached": false}, {"name": "normalisation", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "normalise", "seconds": 0.009, "cpu_seconds": 0.006, "cached": false}, {"name": "features_2", "seconds": 0.044, "cpu_seconds": 0.031, "cached": false}, {"name": "normalisation_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "normalise_2", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "lexicon", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "transcripts", "seconds": 0.003, "cpu_seconds": 0.002, "cached": false}, {"name": "monophones", "seconds": 0.053, "cpu_seconds": 0.047, "cached": false}, {"name": "align", "seconds": 0.009, "cpu_seconds": 0.006, "cached": false}, {"name": "triphones", "seconds": 0.043, "cpu_seconds": 0.029, "cached": false}, {"name": "align_2", "seconds": 0.009, "cpu_seconds": 0.005, "cached": false}, {"name": "targets", "seconds": 0.012, "cpu_seconds": 0.007, "cached": false}, {"name": "frame_train", "seconds": 1.43, "cpu_seconds": 1.23, "cached": false}, {"name": "features_3", "seconds": 0.024, "cpu_seconds": 0.016, "cached": false}, {"name": "normalise_3", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "grammar", "seconds": 0.038, "cpu_seconds": 0.014, "cached": false}, {"name": "decoding_graph", "seconds": 0.003, "cpu_seconds": 0.002, "cached": false}, {"name": "sequence_train", "seconds": 0.319, "cpu_seconds": 0.237, "cached": false}, {"name": "score", "seconds": 0.022, "cpu_seconds": 0.018, "cached": false}]');
INSERT INTO "trial_user_attributes" VALUES(5,1,'dev','{"wer": 0.0, "errors": 0, "words": 24, "lm_weight": 1.667, "penalty": 0.0}');
INSERT INTO "trial_user_attributes" VALUES(6,1,'details','{"metrics": {"rtf": 0.0006407423862500846, "model_mb": 0.072612}, "mistakes": {}, "folders": ["features-1053628ef676ee70d5364a19", "normalisation-1f3c2d8281b398194ff5994d", "normalise-d06ed26d3bb2dbdb3817c3ef", "features-592effc0a5ecb6b375e770d3", "normalisation-1726c79c4cd793d8a867296b", "normalise-63d68e5d7f7d60c7df365358", "lexicon-e5ea7dcc982b55972ca4f261", "transcripts-9812c8dfde2aa5324f73823a", "monophones-eb6af9de1d9340989439b557", "align-a2cbc7c08354c4afef66dd27", "triphones-056e4a2813a548980596df7d", "align-d47cfc444dbbd3467b171186", "targets-8893b0d527e574c27b9885ad", "frame_train-b1c8543f9898a387360f8638", "features-66d48a9ff2a06c4c4a3c21b5", "normalise-ba28b96ed63f499e4e33c3fe", "grammar-0db6a6df043e0122e48fa578", "decoding_graph-e78da23ea878ce9749fa7f3c", "sequence_train-34041253e4234241b9de510b", "score-63759455e45c45e16944d840"], "model": null}');
INSERT INTO "trial_user_attributes" VALUES(7,2,'owner','{"host": "host", "pid": 13309, "token": "e290607c", "heard": 1798914008.236498}');
INSERT INTO "trial_user_attributes" VALUES(8,2,'cost','2.341213320998577');
INSERT INTO "trial_user_attributes" VALUES(9,2,'cached_stages','[[[], 0.49113771699921926], [["acoustic_scale", "augmentation", "criterion", "damping", "layers", "step_scale"], 0.41977590399983455], [["augmentation", "layers"], 1.430299699999523]]');
INSERT INTO "trial_user_attributes" VALUES(10,2,'stages','[{"name": "features", "seconds": 0.232, "cpu_seconds": 0.163, "cached": true}, {"name": "normalisation", "seconds": 0.003, "cpu_seconds": 0.003, "cached": true}, {"name": "normalise", "seconds": 0.009, "cpu_seconds": 0.006, "cached": true}, {"name": "features_2", "seconds": 0.044, "cpu_seconds": 0.031, "cached": true}, {"name": "normalisation_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": true}, {"name": "normalise_2", "seconds": 0.003, "cpu_seconds": 0.003, "cached": true}, {"name": "lexicon", "seconds": 0.001, "cpu_seconds": 0.001, "cached": true}, {"name": "transcripts", "seconds": 0.003, "cpu_seconds": 0.002, "cached": true}, {"name": "monophones", "seconds": 0.053, "cpu_seconds": 0.047, "cached": true}, {"name": "align", "seconds": 0.009, "cpu_seconds": 0.006, "cached": true}, {"name": "triphones", "seconds": 0.043, "cpu_seconds": 0.029, "cached": true}, {"name": "align_2", "seconds": 0.009, "cpu_seconds": 0.005, "cached": true}, {"name": "targets", "seconds": 0.012, "cpu_seconds": 0.007, "cached": true}, {"name": "frame_train", "seconds": 1.43, "cpu_seconds": 1.23, "cached": true}, {"name": "features_3", "seconds": 0.024, "cpu_seconds": 0.016, "cached": true}, {"name": "normalise_3", "seconds": 0.003, "cpu_seconds": 0.003, "cached": true}, {"name": "grammar", "seconds": 0.038, "cpu_seconds": 0.014, "cached": true}, {"name": "decoding_graph", "seconds": 0.003, "cpu_seconds": 0.002, "cached": true}, {"name": "sequence_train", "seconds": 0.391, "cpu_seconds": 0.35, "cached": false}, {"name": "score", "seconds": 0.028, "cpu_seconds": 0.02, "cached": false}]');
INSERT INTO "trial_user_attributes" VALUES(11,2,'dev','{"wer": 0.0, "errors": 0, "words": 24, "lm_weight": 2.371, "penalty": 0.0}');
INSERT INTO "trial_user_attributes" VALUES(12,2,'details','{"metrics": {"rtf": 0.0013730492046513311, "model_mb": 0.072612}, "mistakes": {}, "folders": ["features-1053628ef676ee70d5364a19", "normalisation-1f3c2d8281b398194ff5994d", "normalise-d06ed26d3bb2dbdb3817c3ef", "features-592effc0a5ecb6b375e770d3", "normalisation-1726c79c4cd793d8a867296b", "normalise-63d68e5d7f7d60c7df365358", "lexicon-e5ea7dcc982b55972ca4f261", "transcripts-9812c8dfde2aa5324f73823a", "monophones-eb6af9de1d9340989439b557", "align-a2cbc7c08354c4afef66dd27", "triphones-056e4a2813a548980596df7d", "align-d47cfc444dbbd3467b171186", "targets-8893b0d527e574c27b9885ad", "frame_train-b1c8543f9898a387360f8638", "features-66d48a9ff2a06c4c4a3c21b5", "normalise-ba28b96ed63f499e4e33c3fe", "grammar-0db6a6df043e0122e48fa578", "decoding_graph-e78da23ea878ce9749fa7f3c", "sequence_train-ce5274d7d02bd111f5d85b47", "score-7d8d122d36c357c1917cd28f"], "model": null}');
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
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2027-01-02 18:19:57.821081','2027-01-02 18:20:08.146383');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2027-01-02 18:20:08.226218','2027-01-02 18:20:09.674900');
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
