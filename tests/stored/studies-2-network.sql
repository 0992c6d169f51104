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
INSERT INTO "study_system_attributes" VALUES(2,1,'optuna_asr:scored','{"0": {"system": {"model": "models/mgb-ng-beep", "params": {"units": 16, "layers": 4, "states": 65, "epochs": 15, "passes": 2.0, "updates": 0, "network": "tdnn", "augmentation": 2.0, "learning_rate": 0.003, "dropout": 0.05, "criterion": "mmi", "boost": 0.0, "smoothing": 0.1, "optimizer": "ng", "fisher": "kronecker", "hessian": "covariance-blocks", "damping": 0.3, "step_scale": 1.0, "acoustic_scale": 0.7, "beam": 15.0}, "dev": {"wer": 0.0, "errors": 0, "words": 12, "lm_weight": 1.429, "penalty": 0.0}, "metrics": {"rtf": 0.0019842045453928718, "model_mb": 0.034844}, "test": {"wer": 0.0, "errors": 0, "words": 24, "lm_weight": 1.429, "penalty": 0.0}, "acoustic_model": ".optuna-asr/stages/sequence_train-496bd2e0858f5f04221b47f9", "stages": [{"name": "filterbanks", "seconds": 0.138, "cpu_seconds": 0.049, "cached": false}, {"name": "cepstra", "seconds": 0.012, "cpu_seconds": 0.004, "cached": false}, {"name": "lexicon", "seconds": 0.002, "cpu_seconds": 0.001, "cached": false}, {"name": "transcripts", "seconds": 0.008, "cpu_seconds": 0.002, "cached": false}, {"name": "monophones", "seconds": 0.116, "cpu_seconds": 0.061, "cached": false}, {"name": "align", "seconds": 0.011, "cpu_seconds": 0.006, "cached": false}, {"name": "triphones", "seconds": 0.064, "cpu_seconds": 0.031, "cached": false}, {"name": "align_2", "seconds": 0.014, "cpu_seconds": 0.006, "cached": false}, {"name": "lda_mllt", "seconds": 0.179, "cpu_seconds": 0.081, "cached": false}, {"name": "project", "seconds": 0.003, "cpu_seconds": 0.002, "cached": false}, {"name": "triphones_2", "seconds": 0.062, "cpu_seconds": 0.034, "cached": false}, {"name": "align_3", "seconds": 0.015, "cpu_seconds": 0.006, "cached": false}, {"name": "speaker_adaptive", "seconds": 0.116, "cpu_seconds": 0.046, "cached": false}, {"name": "training_fmllr", "seconds": 0.008, "cpu_seconds": 0.003, "cached": false}, {"name": "align_4", "seconds": 0.014, "cpu_seconds": 0.006, "cached": false}, {"name": "targets", "seconds": 0.01, "cpu_seconds": 0.005, "cached": false}, {"name": "frame_train", "seconds": 2.235, "cpu_seconds": 1.074, "cached": false}, {"name": "filterbanks_2", "seconds": 0.017, "cpu_seconds": 0.011, "cached": false}, {"name": "cepstra_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "project_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "grammar", "seconds": 0.039, "cpu_seconds": 0.014, "cached": false}, {"name": "decoding_graph", "seconds": 0.008, "cpu_seconds": 0.003, "cached": false}, {"name": "first_pass", "seconds": 0.009, "cpu_seconds": 0.005, "cached": false}, {"name": "fmllr", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "first_pass_2", "seconds": 0.009, "cpu_seconds": 0.005, "cached": false}, {"name": "fmllr_2", "seconds": 0.007, "cpu_seconds": 0.003, "cached": false}, {"name": "decoding_graph_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "sequence_train", "seconds": 0.199, "cpu_seconds": 0.104, "cached": false}, {"name": "score", "seconds": 0.02, "cpu_seconds": 0.012, "cached": false}, {"name": "filterbanks_3", "seconds": 0.057, "cpu_seconds": 0.029, "cached": false}, {"name": "cepstra_3", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "project_3", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "first_pass_3", "seconds": 0.011, "cpu_seconds": 0.007, "cached": false}, {"name": "fmllr_3", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "first_pass_4", "seconds": 0.01, "cpu_seconds": 0.006, "cached": false}, {"name": "fmllr_4", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "score_2", "seconds": 0.031, "cpu_seconds": 0.015, "cached": false}, {"name": "recognizer", "seconds": 0.032, "cpu_seconds": 0.02, "cached": false}]}, "details": {"metrics": {"rtf": 0.0019842045453928718, "model_mb": 0.034844}, "mistakes": {}, "utterances": [0, 0, 0, 0, 0, 0, 0, 0], "folders": ["filterbanks-ebc209caf3d94fd69ab77cdf", "cepstra-5d7007fd8944e5fec4583c15", "lexicon-1025d5541e8abdb5b0f6dc50", "transcripts-17a4e23a98efd6e495c0ace0", "monophones-4211f70e113bd1222211763d", "align-b4b0d5858100592e402b2cd2", "triphones-d8b5c4e3f6e2a85848cc77c5", "align-0a846a52fc2a235b24bfa575", "lda_mllt-063125339955eee0de497e84", "project-b11afd7e1eb1ff110dff660a", "triphones-eda83191e76963eba7e2bfbd", "align-33b0d933c01459431f9ad5aa", "speaker_adaptive-0eba4ac35aba5593148e59c9", "training_fmllr-1d60fb05fb83ba506829cbef", "align-3e33138ab8a6a358f4a921bf", "targets-5ce7ec3b19e714163e8bef82", "frame_train-040d20f62f2f2c3fbc4efe95", "filterbanks-63ded42db5f0ae4e3b1e9ace", "cepstra-abf04a74ae7d9714eaee68e3", "project-e9d785ae6f4d0d720ddba230", "grammar-da820aa0842f6ff765373d3d", "decoding_graph-c6c3165fec06a5eda0195c04", "first_pass-ceea9da418daf9ae1119d201", "fmllr-8df9f93319491ac9bc6a7dba", "first_pass-8e7798a87f641a45c96cee0a", "fmllr-f47bdeb6f7c65c9aa8dc93fd", "decoding_graph-3230e6ec296034faacee82a4", "sequence_train-496bd2e0858f5f04221b47f9", "score-d49d33f36327d448e3c6a719", "filterbanks-fd8632f5ab69da7996f9fda7", "cepstra-48c7a47ec593065d16a5b328", "project-c13f2d2695259bbe1d13ab98", "first_pass-2411dab3a167cc492c809177", "fmllr-fed19c30be79b878b3596ddf", "first_pass-35888a41b8062564a61db771", "fmllr-e04b190b72d251192d874bbe", "score-3aa88cc316e0de963d4226df", "recognizer-cf9f3d2d8cbbfc18968f77aa"], "model": null}}}');
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_user_attributes" VALUES(1,1,'definition','{"format": 2, "recipe": "mgb-ng", "corpus": "050184a09580a489d5e1e32d", "seed": 0, "parameter units": 16, "parameter layers": "3:6", "parameter states": 65, "parameter epochs": 15, "parameter passes": 2.0, "parameter updates": 0, "parameter network": "tdnn", "parameter augmentation": "1.0:3.0:step=0.5", "parameter learning_rate": 0.003, "parameter dropout": 0.05, "parameter criterion": "mmi,mpe,smbr", "parameter boost": 0.0, "parameter smoothing": 0.1, "parameter optimizer": "ng", "parameter fisher": "kronecker", "parameter hessian": "covariance-blocks", "parameter damping": "0.01:10.0:log", "parameter step_scale": "0.25:2.0:log", "parameter acoustic_scale": "0.15:1.0:log", "parameter beam": 15.0}');
INSERT INTO "study_user_attributes" VALUES(2,1,'about','{"corpus": "beep", "opened": 1798902752.2295244, "wrapped": false, "rebuild": ["optuna-asr", "run", "mgb-ng", "--corpus", "beep"]}');
INSERT INTO "study_user_attributes" VALUES(3,1,'seconds','17.340562760000466');
INSERT INTO "study_user_attributes" VALUES(4,1,'mlflow_runs','{"68dd3c9b4a74419c84c07c810b22cbfc": 2}');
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
INSERT INTO "trial_params" VALUES(5,1,'step_scale',1.0,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.25, "high": 2.0, "log": true}}');
INSERT INTO "trial_params" VALUES(6,1,'acoustic_scale',0.7,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.15, "high": 1.0, "log": true}}');
INSERT INTO "trial_params" VALUES(7,2,'layers',4.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 3, "high": 6}}');
INSERT INTO "trial_params" VALUES(8,2,'augmentation',2.0,'{"name": "FloatDistribution", "attributes": {"step": 0.5, "low": 1.0, "high": 3.0, "log": false}}');
INSERT INTO "trial_params" VALUES(9,2,'criterion',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["mmi", "mpe", "smbr"]}}');
INSERT INTO "trial_params" VALUES(10,2,'damping',3.05146541383256308943e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.01, "high": 10.0, "log": true}}');
INSERT INTO "trial_params" VALUES(11,2,'step_scale',7.51169223578068478985e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.25, "high": 2.0, "log": true}}');
INSERT INTO "trial_params" VALUES(12,2,'acoustic_scale',4.97581645534102612327e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.15, "high": 1.0, "log": true}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_system_attributes" VALUES(1,1,'fixed_params','{"layers": 4, "augmentation": 2.0, "criterion": "mmi", "damping": 0.3, "step_scale": 1.0, "acoustic_scale": 0.7}');
INSERT INTO "trial_system_attributes" VALUES(2,2,'optuna_asr:plan','{"params": {"acoustic_scale": 0.4975816455341026, "augmentation": 2.0, "criterion": "mpe", "damping": 0.3051465413832563, "layers": 4, "step_scale": 0.7511692235780685}, "seconds": 0.07973882999976922}');
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'owner','{"host": "host", "pid": 8196, "token": "70e42def", "heard": 1798902752.4255776}');
INSERT INTO "trial_user_attributes" VALUES(2,1,'cost','3.325899442001173');
INSERT INTO "trial_user_attributes" VALUES(3,1,'cached_stages','[[["acoustic_scale", "augmentation", "criterion", "damping", "layers", "step_scale"], 0.21930960100144148], [[], 0.8714140550000593], [["augmentation", "layers"], 2.2351757859996724]]');
INSERT INTO "trial_user_attributes" VALUES(4,1,'stages','[{"name": "filterbanks", "seconds": 0.138, "cpu_seconds": 0.049, "cached": false}, {"name": "cepstra", "seconds": 0.012, "cpu_seconds": 0.004, "cached": false}, {"name": "lexicon", "seconds": 0.002, "cpu_seconds": 0.001, "cached": false}, {"name": "transcripts", "seconds": 0.008, "cpu_seconds": 0.002, "cached": false}, {"name": "monophones", "seconds": 0.116, "cpu_seconds": 0.061, "cached": false}, {"name": "align", "seconds": 0.011, "cpu_seconds": 0.006, "cached": false}, {"name": "triphones", "seconds": 0.064, "cpu_seconds": 0.031, "cached": false}, {"name": "align_2", "seconds": 0.014, "cpu_seconds": 0.006, "cached": false}, {"name": "lda_mllt", "seconds": 0.179, "cpu_seconds": 0.081, "cached": false}, {"name": "project", "seconds": 0.003, "cpu_seconds": 0.002, "cached": false}, {"name": "triphones_2", "seconds": 0.062, "cpu_seconds": 0.034, "cached": false}, {"name": "align_3", "seconds": 0.015, "cpu_seconds": 0.006, "cached": false}, {"name": "speaker_adaptive", "seconds": 0.116, "cpu_seconds": 0.046, "cached": false}, {"name": "training_fmllr", "seconds": 0.008, "cpu_seconds": 0.003, "cached": false}, {"name": "align_4", "seconds": 0.014, "cpu_seconds": 0.006, "cached": false}, {"name": "targets", "seconds": 0.01, "cpu_seconds": 0.005, "cached": false}, {"name": "frame_train", "seconds": 2.235, "cpu_seconds": 1.074, "cached": false}, {"name": "filterbanks_2", "seconds": 0.017, "cpu_seconds": 0.011, "cached": false}, {"name": "cepstra_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "project_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "grammar", "seconds": 0.039, "cpu_seconds": 0.014, "cached": false}, {"name": "decoding_graph", "seconds": 0.008, "cpu_seconds": 0.003, "cached": false}, {"name": "first_pass", "seconds": 0.009, "cpu_seconds": 0.005, "cached": false}, {"name": "fmllr", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "first_pass_2", "seconds": 0.009, "cpu_seconds": 0.005, "cached": false}, {"name": "fmllr_2", "seconds": 0.007, "cpu_seconds": 0.003, "cached": false}, {"name": "decoding_graph_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "sequence_train", "seconds": 0.199, "cpu_seconds": 0.104, "cached": false}, {"name": "score", "seconds": 0.02, "cpu_seconds": 0.012, "cached": false}]');
INSERT INTO "trial_user_attributes" VALUES(5,1,'dev','{"wer": 0.0, "errors": 0, "words": 12, "lm_weight": 1.429, "penalty": 0.0}');
INSERT INTO "trial_user_attributes" VALUES(6,1,'details','{"metrics": {"rtf": 0.0019842045453928718, "model_mb": 0.034844}, "mistakes": {}, "folders": ["filterbanks-ebc209caf3d94fd69ab77cdf", "cepstra-5d7007fd8944e5fec4583c15", "lexicon-1025d5541e8abdb5b0f6dc50", "transcripts-17a4e23a98efd6e495c0ace0", "monophones-4211f70e113bd1222211763d", "align-b4b0d5858100592e402b2cd2", "triphones-d8b5c4e3f6e2a85848cc77c5", "align-0a846a52fc2a235b24bfa575", "lda_mllt-063125339955eee0de497e84", "project-b11afd7e1eb1ff110dff660a", "triphones-eda83191e76963eba7e2bfbd", "align-33b0d933c01459431f9ad5aa", "speaker_adaptive-0eba4ac35aba5593148e59c9", "training_fmllr-1d60fb05fb83ba506829cbef", "align-3e33138ab8a6a358f4a921bf", "targets-5ce7ec3b19e714163e8bef82", "frame_train-040d20f62f2f2c3fbc4efe95", "filterbanks-63ded42db5f0ae4e3b1e9ace", "cepstra-abf04a74ae7d9714eaee68e3", "project-e9d785ae6f4d0d720ddba230", "grammar-da820aa0842f6ff765373d3d", "decoding_graph-c6c3165fec06a5eda0195c04", "first_pass-ceea9da418daf9ae1119d201", "fmllr-8df9f93319491ac9bc6a7dba", "first_pass-8e7798a87f641a45c96cee0a", "fmllr-f47bdeb6f7c65c9aa8dc93fd", "decoding_graph-3230e6ec296034faacee82a4", "sequence_train-496bd2e0858f5f04221b47f9", "score-d49d33f36327d448e3c6a719"], "model": null}');
INSERT INTO "trial_user_attributes" VALUES(7,2,'owner','{"host": "host", "pid": 8196, "token": "70e42def", "heard": 1798902765.062638}');
INSERT INTO "trial_user_attributes" VALUES(8,2,'cost','7.054273466999803');
INSERT INTO "trial_user_attributes" VALUES(9,2,'cached_stages','[[[], 0.8714140550000593], [["acoustic_scale", "augmentation", "criterion", "damping", "layers", "step_scale"], 3.947683626000071], [["augmentation", "layers"], 2.2351757859996724]]');
INSERT INTO "trial_user_attributes" VALUES(10,2,'stages','[{"name": "filterbanks", "seconds": 0.138, "cpu_seconds": 0.049, "cached": true}, {"name": "cepstra", "seconds": 0.012, "cpu_seconds": 0.004, "cached": true}, {"name": "lexicon", "seconds": 0.002, "cpu_seconds": 0.001, "cached": true}, {"name": "transcripts", "seconds": 0.008, "cpu_seconds": 0.002, "cached": true}, {"name": "monophones", "seconds": 0.116, "cpu_seconds": 0.061, "cached": true}, {"name": "align", "seconds": 0.011, "cpu_seconds": 0.006, "cached": true}, {"name": "triphones", "seconds": 0.064, "cpu_seconds": 0.031, "cached": true}, {"name": "align_2", "seconds": 0.014, "cpu_seconds": 0.006, "cached": true}, {"name": "lda_mllt", "seconds": 0.179, "cpu_seconds": 0.081, "cached": true}, {"name": "project", "seconds": 0.003, "cpu_seconds": 0.002, "cached": true}, {"name": "triphones_2", "seconds": 0.062, "cpu_seconds": 0.034, "cached": true}, {"name": "align_3", "seconds": 0.015, "cpu_seconds": 0.006, "cached": true}, {"name": "speaker_adaptive", "seconds": 0.116, "cpu_seconds": 0.046, "cached": true}, {"name": "training_fmllr", "seconds": 0.008, "cpu_seconds": 0.003, "cached": true}, {"name": "align_4", "seconds": 0.014, "cpu_seconds": 0.006, "cached": true}, {"name": "targets", "seconds": 0.01, "cpu_seconds": 0.005, "cached": true}, {"name": "frame_train", "seconds": 2.235, "cpu_seconds": 1.074, "cached": true}, {"name": "filterbanks_2", "seconds": 0.017, "cpu_seconds": 0.011, "cached": true}, {"name": "cepstra_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": true}, {"name": "project_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": true}, {"name": "grammar", "seconds": 0.039, "cpu_seconds": 0.014, "cached": true}, {"name": "decoding_graph", "seconds": 0.008, "cpu_seconds": 0.003, "cached": true}, {"name": "first_pass", "seconds": 0.009, "cpu_seconds": 0.005, "cached": true}, {"name": "fmllr", "seconds": 0.003, "cpu_seconds": 0.003, "cached": true}, {"name": "first_pass_2", "seconds": 0.009, "cpu_seconds": 0.005, "cached": true}, {"name": "fmllr_2", "seconds": 0.007, "cpu_seconds": 0.003, "cached": true}, {"name": "decoding_graph_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": true}, {"name": "sequence_train", "seconds": 3.922, "cpu_seconds": 2.49, "cached": false}, {"name": "score", "seconds": 0.026, "cpu_seconds": 0.015, "cached": false}]');
INSERT INTO "trial_user_attributes" VALUES(11,2,'dev','{"wer": 0.0, "errors": 0, "words": 12, "lm_weight": 2.01, "penalty": 0.0}');
INSERT INTO "trial_user_attributes" VALUES(12,2,'details','{"metrics": {"rtf": 0.002815605454005973, "model_mb": 0.034844}, "mistakes": {}, "folders": ["filterbanks-ebc209caf3d94fd69ab77cdf", "cepstra-5d7007fd8944e5fec4583c15", "lexicon-1025d5541e8abdb5b0f6dc50", "transcripts-17a4e23a98efd6e495c0ace0", "monophones-4211f70e113bd1222211763d", "align-b4b0d5858100592e402b2cd2", "triphones-d8b5c4e3f6e2a85848cc77c5", "align-0a846a52fc2a235b24bfa575", "lda_mllt-063125339955eee0de497e84", "project-b11afd7e1eb1ff110dff660a", "triphones-eda83191e76963eba7e2bfbd", "align-33b0d933c01459431f9ad5aa", "speaker_adaptive-0eba4ac35aba5593148e59c9", "training_fmllr-1d60fb05fb83ba506829cbef", "align-3e33138ab8a6a358f4a921bf", "targets-5ce7ec3b19e714163e8bef82", "frame_train-040d20f62f2f2c3fbc4efe95", "filterbanks-63ded42db5f0ae4e3b1e9ace", "cepstra-abf04a74ae7d9714eaee68e3", "project-e9d785ae6f4d0d720ddba230", "grammar-da820aa0842f6ff765373d3d", "decoding_graph-c6c3165fec06a5eda0195c04", "first_pass-ceea9da418daf9ae1119d201", "fmllr-8df9f93319491ac9bc6a7dba", "first_pass-8e7798a87f641a45c96cee0a", "fmllr-f47bdeb6f7c65c9aa8dc93fd", "decoding_graph-3230e6ec296034faacee82a4", "sequence_train-21b83c4609976a1090c604ea", "score-2f112997a2af987275af8b24"], "model": null}');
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
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2027-01-02 15:12:32.411626','2027-01-02 15:12:44.954172');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2027-01-02 15:12:45.047693','2027-01-02 15:12:49.562272');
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
