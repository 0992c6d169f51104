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
INSERT INTO "studies" VALUES(1,'wsj-dt-beep');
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
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_user_attributes" VALUES(1,1,'definition','{"format": 2, "recipe": "wsj-dt", "corpus": "050184a09580a489d5e1e32d", "seed": 0, "limit on model_mb": 9.0, "parameter states": "100:300:log", "parameter gaussians": "100:1200:log", "parameter ubm_gaussians": "5:48:log", "parameter boost": "0.0:0.4", "parameter i_smoothing": "25.0:1600.0:log", "parameter learning_rate": "0.0005:0.02:log", "parameter fmmi_iterations": 4, "parameter mmi_iterations": 4, "parameter beam": 15.0}');
INSERT INTO "study_user_attributes" VALUES(2,1,'about','{"corpus": "beep", "opened": 1798871359.9172509, "wrapped": false, "rebuild": ["optuna-asr", "run", "wsj-dt", "--corpus", "beep"]}');
INSERT INTO "study_user_attributes" VALUES(3,1,'mlflow_runs','{"4ee4b5f0dce54ff3b4e93ef95721754c": 2}');
INSERT INTO "study_user_attributes" VALUES(4,1,'seconds','3.3194140390005487');
INSERT INTO "study_user_attributes" VALUES(5,1,'scored','{"0": {"system": {"model": "models/wsj-dt-beep", "params": {"states": 120, "gaussians": 300, "ubm_gaussians": 16, "boost": 0.1, "i_smoothing": 400.0, "learning_rate": 0.0025, "fmmi_iterations": 4, "mmi_iterations": 4, "beam": 15.0}, "dev": {"wer": 0.0, "errors": 0, "words": 12, "lm_weight": 12.0, "penalty": 0.0}, "metrics": {"rtf": 0.0001921068186757938, "model_mb": 0.070642}, "test": {"wer": 0.0, "errors": 0, "words": 24, "lm_weight": 12.0, "penalty": 0.0}, "acoustic_model": ".optuna-asr/stages/boosted_mmi-d5dc745200159d0254fd2c10", "stages": [{"name": "filterbanks", "seconds": 0.029, "cpu_seconds": 0.028, "cached": false}, {"name": "cepstra", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "lexicon", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "transcripts", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "monophones", "seconds": 0.044, "cpu_seconds": 0.043, "cached": false}, {"name": "align", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}, {"name": "triphones", "seconds": 0.026, "cpu_seconds": 0.024, "cached": false}, {"name": "align_2", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}, {"name": "lda_mllt", "seconds": 0.06, "cpu_seconds": 0.06, "cached": false}, {"name": "project", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "triphones_2", "seconds": 0.027, "cpu_seconds": 0.025, "cached": false}, {"name": "align_3", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}, {"name": "speaker_adaptive", "seconds": 0.035, "cpu_seconds": 0.032, "cached": false}, {"name": "training_fmllr", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "align_4", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}, {"name": "triphones_3", "seconds": 0.026, "cpu_seconds": 0.024, "cached": false}, {"name": "training_grammar", "seconds": 0.012, "cpu_seconds": 0.002, "cached": false}, {"name": "decoding_graph", "seconds": 0.002, "cpu_seconds": 0.001, "cached": false}, {"name": "training_lattices", "seconds": 0.008, "cpu_seconds": 0.007, "cached": false}, {"name": "ubm", "seconds": 0.009, "cpu_seconds": 0.009, "cached": false}, {"name": "fmmi", "seconds": 0.049, "cpu_seconds": 0.047, "cached": false}, {"name": "boosted_mmi", "seconds": 0.014, "cpu_seconds": 0.013, "cached": false}, {"name": "filterbanks_2", "seconds": 0.005, "cpu_seconds": 0.005, "cached": false}, {"name": "cepstra_2", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "project_2", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "grammar", "seconds": 0.012, "cpu_seconds": 0.011, "cached": false}, {"name": "decoding_graph_2", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "first_pass", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "fmllr", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "first_pass_2", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "fmllr_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "shift", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "score", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}, {"name": "filterbanks_3", "seconds": 0.022, "cpu_seconds": 0.02, "cached": false}, {"name": "cepstra_3", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "project_3", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "first_pass_3", "seconds": 0.029, "cpu_seconds": 0.005, "cached": false}, {"name": "fmllr_3", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "first_pass_4", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "fmllr_4", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "shift_2", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}, {"name": "score_2", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}, {"name": "recognizer", "seconds": 0.013, "cpu_seconds": 0.013, "cached": false}]}, "details": {"metrics": {"rtf": 0.0001921068186757938, "model_mb": 0.070642}, "mistakes": {}, "utterances": [0, 0, 0, 0, 0, 0, 0, 0], "folders": ["filterbanks-ceb0a9c8056b0078b83a6d3c", "cepstra-278848ef36c9cd1895952468", "lexicon-05a7e775652210722ca32eb6", "transcripts-8f3f04b6becc56bc9c594b06", "monophones-c7e2140092a52854f0eecd97", "align-ec5a8c299d36778c22e66aa9", "triphones-01ba9e5b8fad9183fafb3d8d", "align-c1c40f0c6eefcb1bfd77cf3e", "lda_mllt-e2b29becfb7fb407be527dec", "project-f3a0c16cc1de337334e28136", "triphones-1142e8bb861c032737b2a393", "align-41deb1ef4ef06e380f276312", "speaker_adaptive-043d4d8e72566440712ea31c", "training_fmllr-1075ca5c7e4b2791a371cf86", "align-e1edd303bcb07f204b7bcdd7", "triphones-64b4995f9765b818c8462ff5", "training_grammar-c7cbf00270415cce045fe0c2", "decoding_graph-a2a948477f109e7183d32b66", "training_lattices-f8de747caaf61b5d69815865", "ubm-2c0f79def216add8ab36b6e6", "fmmi-0de672bbe4513717199ba660", "boosted_mmi-d5dc745200159d0254fd2c10", "filterbanks-388e8b1b9865960aabf75953", "cepstra-3a77f193b35bcdf05d24b247", "project-f2be4688f2a560e3a747cfbc", "grammar-33876e2679fe84d46920c019", "decoding_graph-6a85db44bc5c0a13740ee121", "first_pass-f13423654b7d2dc0b56002d3", "fmllr-5d6399aa1628ecb97ae40a9d", "first_pass-0e4e721664d50059557c5da3", "fmllr-e08e3cbe84e9fa6164f1ebbe", "shift-2b4070c331c3235fd38bea18", "score-3a8c2abac4f3b2dd32c9cc3d", "filterbanks-43d8305c060c0f14fa4aac21", "cepstra-beab969f609ca59e6ffa6b81", "project-95db2b3955d689b03135b3cd", "first_pass-d6ff978124545330ebf3c6b9", "fmllr-b1c94b9a4cf6b03fea7818bd", "first_pass-8d38b21642df8573d69279a8", "fmllr-65d752052225b996f67cdad1", "shift-1db93c6982cc192ae0ce97d5", "score-95fe8b73937bb34de1703c86", "recognizer-e36fdb955cc2eb20f5a83fda"], "model": null}}}');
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
INSERT INTO "trial_params" VALUES(3,1,'ubm_gaussians',16.0,'{"name": "IntDistribution", "attributes": {"log": true, "step": 1, "low": 5, "high": 48}}');
INSERT INTO "trial_params" VALUES(4,1,'boost',0.1,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.0, "high": 0.4, "log": false}}');
INSERT INTO "trial_params" VALUES(5,1,'i_smoothing',400.0,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 25.0, "high": 1600.0, "log": true}}');
INSERT INTO "trial_params" VALUES(6,1,'learning_rate',0.0025,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.0005, "high": 0.02, "log": true}}');
INSERT INTO "trial_params" VALUES(7,2,'states',163.0,'{"name": "IntDistribution", "attributes": {"log": true, "step": 1, "low": 100, "high": 300}}');
INSERT INTO "trial_params" VALUES(8,2,'gaussians',499.0,'{"name": "IntDistribution", "attributes": {"log": true, "step": 1, "low": 100, "high": 1200}}');
INSERT INTO "trial_params" VALUES(9,2,'ubm_gaussians',16.0,'{"name": "IntDistribution", "attributes": {"log": true, "step": 1, "low": 5, "high": 48}}');
INSERT INTO "trial_params" VALUES(10,2,'boost',1.85164019554442949022e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.0, "high": 0.4, "log": false}}');
INSERT INTO "trial_params" VALUES(11,2,'i_smoothing',2.02456679106802397418e+02,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 25.0, "high": 1600.0, "log": true}}');
INSERT INTO "trial_params" VALUES(12,2,'learning_rate',2.56362055974185525791e-03,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.0005, "high": 0.02, "log": true}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_system_attributes" VALUES(1,1,'fixed_params','{"states": 120, "gaussians": 300, "ubm_gaussians": 16, "boost": 0.1, "i_smoothing": 400.0, "learning_rate": 0.0025}');
INSERT INTO "trial_system_attributes" VALUES(2,1,'constraints:model_mb','-8.929358');
INSERT INTO "trial_system_attributes" VALUES(3,2,'optuna_asr:plan','{"params": {"boost": 0.18516401955444295, "gaussians": 499, "i_smoothing": 202.4566791068024, "learning_rate": 0.0025636205597418553, "states": 163, "ubm_gaussians": 16}, "seconds": 0.017528969998238608}');
INSERT INTO "trial_system_attributes" VALUES(4,2,'constraints:model_mb','-8.929358');
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'owner','{"host": "host", "pid": 14545, "token": "20fecf07", "heard": 1798871359.9731953}');
INSERT INTO "trial_user_attributes" VALUES(2,1,'cost','0.40086229001826723');
INSERT INTO "trial_user_attributes" VALUES(3,1,'cached_stages','[[[], 0.2972949700197205], [["gaussians", "states"], 0.025836634998995578], [["ubm_gaussians"], 0.008814946002530633], [["boost", "gaussians", "learning_rate", "states", "ubm_gaussians"], 0.05104513599872007], [["boost", "gaussians", "i_smoothing", "learning_rate", "states", "ubm_gaussians"], 0.017870602998300456]]');
INSERT INTO "trial_user_attributes" VALUES(4,1,'stages','[{"name": "filterbanks", "seconds": 0.029, "cpu_seconds": 0.028, "cached": false}, {"name": "cepstra", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "lexicon", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "transcripts", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "monophones", "seconds": 0.044, "cpu_seconds": 0.043, "cached": false}, {"name": "align", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}, {"name": "triphones", "seconds": 0.026, "cpu_seconds": 0.024, "cached": false}, {"name": "align_2", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}, {"name": "lda_mllt", "seconds": 0.06, "cpu_seconds": 0.06, "cached": false}, {"name": "project", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "triphones_2", "seconds": 0.027, "cpu_seconds": 0.025, "cached": false}, {"name": "align_3", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}, {"name": "speaker_adaptive", "seconds": 0.035, "cpu_seconds": 0.032, "cached": false}, {"name": "training_fmllr", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "align_4", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}, {"name": "triphones_3", "seconds": 0.026, "cpu_seconds": 0.024, "cached": false}, {"name": "training_grammar", "seconds": 0.012, "cpu_seconds": 0.002, "cached": false}, {"name": "decoding_graph", "seconds": 0.002, "cpu_seconds": 0.001, "cached": false}, {"name": "training_lattices", "seconds": 0.008, "cpu_seconds": 0.007, "cached": false}, {"name": "ubm", "seconds": 0.009, "cpu_seconds": 0.009, "cached": false}, {"name": "fmmi", "seconds": 0.049, "cpu_seconds": 0.047, "cached": false}, {"name": "boosted_mmi", "seconds": 0.014, "cpu_seconds": 0.013, "cached": false}, {"name": "filterbanks_2", "seconds": 0.005, "cpu_seconds": 0.005, "cached": false}, {"name": "cepstra_2", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "project_2", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "grammar", "seconds": 0.012, "cpu_seconds": 0.011, "cached": false}, {"name": "decoding_graph_2", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "first_pass", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "fmllr", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "first_pass_2", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "fmllr_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "shift", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "score", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}]');
INSERT INTO "trial_user_attributes" VALUES(5,1,'dev','{"wer": 0.0, "errors": 0, "words": 12, "lm_weight": 12.0, "penalty": 0.0}');
INSERT INTO "trial_user_attributes" VALUES(6,1,'details','{"metrics": {"rtf": 0.0001921068186757938, "model_mb": 0.070642}, "mistakes": {}, "folders": ["filterbanks-ceb0a9c8056b0078b83a6d3c", "cepstra-278848ef36c9cd1895952468", "lexicon-05a7e775652210722ca32eb6", "transcripts-8f3f04b6becc56bc9c594b06", "monophones-c7e2140092a52854f0eecd97", "align-ec5a8c299d36778c22e66aa9", "triphones-01ba9e5b8fad9183fafb3d8d", "align-c1c40f0c6eefcb1bfd77cf3e", "lda_mllt-e2b29becfb7fb407be527dec", "project-f3a0c16cc1de337334e28136", "triphones-1142e8bb861c032737b2a393", "align-41deb1ef4ef06e380f276312", "speaker_adaptive-043d4d8e72566440712ea31c", "training_fmllr-1075ca5c7e4b2791a371cf86", "align-e1edd303bcb07f204b7bcdd7", "triphones-64b4995f9765b818c8462ff5", "training_grammar-c7cbf00270415cce045fe0c2", "decoding_graph-a2a948477f109e7183d32b66", "training_lattices-f8de747caaf61b5d69815865", "ubm-2c0f79def216add8ab36b6e6", "fmmi-0de672bbe4513717199ba660", "boosted_mmi-d5dc745200159d0254fd2c10", "filterbanks-388e8b1b9865960aabf75953", "cepstra-3a77f193b35bcdf05d24b247", "project-f2be4688f2a560e3a747cfbc", "grammar-33876e2679fe84d46920c019", "decoding_graph-6a85db44bc5c0a13740ee121", "first_pass-f13423654b7d2dc0b56002d3", "fmllr-5d6399aa1628ecb97ae40a9d", "first_pass-0e4e721664d50059557c5da3", "fmllr-e08e3cbe84e9fa6164f1ebbe", "shift-2b4070c331c3235fd38bea18", "score-3a8c2abac4f3b2dd32c9cc3d"], "model": null}');
INSERT INTO "trial_user_attributes" VALUES(7,2,'owner','{"host": "host", "pid": 14545, "token": "20fecf07", "heard": 1798871362.8448563}');
INSERT INTO "trial_user_attributes" VALUES(8,2,'cost','0.40814054802103783');
INSERT INTO "trial_user_attributes" VALUES(9,2,'cached_stages','[[[], 0.2972949700197205], [["ubm_gaussians"], 0.008814946002530633], [["boost", "gaussians", "learning_rate", "states", "ubm_gaussians"], 0.04670127300050808], [["boost", "gaussians", "i_smoothing", "learning_rate", "states", "ubm_gaussians"], 0.020620171999325976], [["gaussians", "states"], 0.034709186998952646]]');
INSERT INTO "trial_user_attributes" VALUES(10,2,'stages','[{"name": "filterbanks", "seconds": 0.029, "cpu_seconds": 0.028, "cached": true}, {"name": "cepstra", "seconds": 0.003, "cpu_seconds": 0.003, "cached": true}, {"name": "lexicon", "seconds": 0.001, "cpu_seconds": 0.001, "cached": true}, {"name": "transcripts", "seconds": 0.001, "cpu_seconds": 0.001, "cached": true}, {"name": "monophones", "seconds": 0.044, "cpu_seconds": 0.043, "cached": true}, {"name": "align", "seconds": 0.004, "cpu_seconds": 0.004, "cached": true}, {"name": "triphones", "seconds": 0.026, "cpu_seconds": 0.024, "cached": true}, {"name": "align_2", "seconds": 0.004, "cpu_seconds": 0.004, "cached": true}, {"name": "lda_mllt", "seconds": 0.06, "cpu_seconds": 0.06, "cached": true}, {"name": "project", "seconds": 0.002, "cpu_seconds": 0.002, "cached": true}, {"name": "triphones_2", "seconds": 0.027, "cpu_seconds": 0.025, "cached": true}, {"name": "align_3", "seconds": 0.004, "cpu_seconds": 0.004, "cached": true}, {"name": "speaker_adaptive", "seconds": 0.035, "cpu_seconds": 0.032, "cached": true}, {"name": "training_fmllr", "seconds": 0.002, "cpu_seconds": 0.002, "cached": true}, {"name": "align_4", "seconds": 0.004, "cpu_seconds": 0.004, "cached": true}, {"name": "triphones_3", "seconds": 0.035, "cpu_seconds": 0.03, "cached": false}, {"name": "training_grammar", "seconds": 0.012, "cpu_seconds": 0.002, "cached": true}, {"name": "decoding_graph", "seconds": 0.002, "cpu_seconds": 0.001, "cached": true}, {"name": "training_lattices", "seconds": 0.008, "cpu_seconds": 0.007, "cached": true}, {"name": "ubm", "seconds": 0.009, "cpu_seconds": 0.009, "cached": true}, {"name": "fmmi", "seconds": 0.044, "cpu_seconds": 0.043, "cached": false}, {"name": "boosted_mmi", "seconds": 0.017, "cpu_seconds": 0.016, "cached": false}, {"name": "filterbanks_2", "seconds": 0.005, "cpu_seconds": 0.005, "cached": true}, {"name": "cepstra_2", "seconds": 0.001, "cpu_seconds": 0.001, "cached": true}, {"name": "project_2", "seconds": 0.001, "cpu_seconds": 0.001, "cached": true}, {"name": "grammar", "seconds": 0.012, "cpu_seconds": 0.011, "cached": true}, {"name": "decoding_graph_2", "seconds": 0.001, "cpu_seconds": 0.001, "cached": true}, {"name": "first_pass", "seconds": 0.003, "cpu_seconds": 0.003, "cached": true}, {"name": "fmllr", "seconds": 0.002, "cpu_seconds": 0.002, "cached": true}, {"name": "first_pass_2", "seconds": 0.003, "cpu_seconds": 0.003, "cached": true}, {"name": "fmllr_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": true}, {"name": "shift", "seconds": 0.003, "cpu_seconds": 0.002, "cached": false}, {"name": "score", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}]');
INSERT INTO "trial_user_attributes" VALUES(11,2,'dev','{"wer": 0.0, "errors": 0, "words": 12, "lm_weight": 12.0, "penalty": 0.0}');
INSERT INTO "trial_user_attributes" VALUES(12,2,'details','{"metrics": {"rtf": 0.00024122091004259843, "model_mb": 0.070642}, "mistakes": {}, "folders": ["filterbanks-ceb0a9c8056b0078b83a6d3c", "cepstra-278848ef36c9cd1895952468", "lexicon-05a7e775652210722ca32eb6", "transcripts-8f3f04b6becc56bc9c594b06", "monophones-c7e2140092a52854f0eecd97", "align-ec5a8c299d36778c22e66aa9", "triphones-01ba9e5b8fad9183fafb3d8d", "align-c1c40f0c6eefcb1bfd77cf3e", "lda_mllt-e2b29becfb7fb407be527dec", "project-f3a0c16cc1de337334e28136", "triphones-1142e8bb861c032737b2a393", "align-41deb1ef4ef06e380f276312", "speaker_adaptive-043d4d8e72566440712ea31c", "training_fmllr-1075ca5c7e4b2791a371cf86", "align-e1edd303bcb07f204b7bcdd7", "triphones-c6ea2ee4e85443d708b14e1b", "training_grammar-c7cbf00270415cce045fe0c2", "decoding_graph-a2a948477f109e7183d32b66", "training_lattices-f8de747caaf61b5d69815865", "ubm-2c0f79def216add8ab36b6e6", "fmmi-c6febd41235fd98771bbebd0", "boosted_mmi-efc24d4178ae63efd2aedfd9", "filterbanks-388e8b1b9865960aabf75953", "cepstra-3a77f193b35bcdf05d24b247", "project-f2be4688f2a560e3a747cfbc", "grammar-33876e2679fe84d46920c019", "decoding_graph-6a85db44bc5c0a13740ee121", "first_pass-f13423654b7d2dc0b56002d3", "fmllr-5d6399aa1628ecb97ae40a9d", "first_pass-0e4e721664d50059557c5da3", "fmllr-e08e3cbe84e9fa6164f1ebbe", "shift-3e9daaae0ea5e664630ed551", "score-2efbbc3e8c39218dfc7d3e2a"], "model": null}');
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
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2027-01-02 06:29:19.955983','2027-01-02 06:29:22.801004');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2027-01-02 06:29:22.839285','2027-01-02 06:29:23.240083');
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
