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
INSERT INTO "study_system_attributes" VALUES(1,1,'dashboard:objective_names','["dev WER"]');
INSERT INTO "study_system_attributes" VALUES(2,1,'optuna_asr:scored','{"0": {"system": {"model": "models/wsj-dt-beep", "params": {"states": 120, "gaussians": 300, "ubm_gaussians": 16, "boost": 0.1, "i_smoothing": 400.0, "learning_rate": 0.0025, "fmmi_iterations": 4, "mmi_iterations": 4, "beam": 15.0}, "dev": {"wer": 0.0, "errors": 0, "words": 12, "lm_weight": 12.0, "penalty": 0.0}, "metrics": {"rtf": 0.0012199609078710307, "model_mb": 0.070642}, "test": {"wer": 0.0, "errors": 0, "words": 24, "lm_weight": 12.0, "penalty": 0.0}, "acoustic_model": ".optuna-asr/stages/boosted_mmi-769d884e4c988c10d8ba8956", "stages": [{"name": "filterbanks", "seconds": 0.095, "cpu_seconds": 0.045, "cached": false}, {"name": "cepstra", "seconds": 0.004, "cpu_seconds": 0.003, "cached": false}, {"name": "lexicon", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "transcripts", "seconds": 0.003, "cpu_seconds": 0.001, "cached": false}, {"name": "monophones", "seconds": 0.053, "cpu_seconds": 0.042, "cached": false}, {"name": "align", "seconds": 0.008, "cpu_seconds": 0.004, "cached": false}, {"name": "triphones", "seconds": 0.037, "cpu_seconds": 0.024, "cached": false}, {"name": "align_2", "seconds": 0.012, "cpu_seconds": 0.006, "cached": false}, {"name": "lda_mllt", "seconds": 0.084, "cpu_seconds": 0.066, "cached": false}, {"name": "project", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "triphones_2", "seconds": 0.05, "cpu_seconds": 0.026, "cached": false}, {"name": "align_3", "seconds": 0.008, "cpu_seconds": 0.005, "cached": false}, {"name": "speaker_adaptive", "seconds": 0.079, "cpu_seconds": 0.033, "cached": false}, {"name": "training_fmllr", "seconds": 0.005, "cpu_seconds": 0.002, "cached": false}, {"name": "align_4", "seconds": 0.008, "cpu_seconds": 0.004, "cached": false}, {"name": "triphones_3", "seconds": 0.051, "cpu_seconds": 0.026, "cached": false}, {"name": "training_grammar", "seconds": 0.069, "cpu_seconds": 0.013, "cached": false}, {"name": "decoding_graph", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "training_lattices", "seconds": 0.016, "cpu_seconds": 0.008, "cached": false}, {"name": "ubm", "seconds": 0.013, "cpu_seconds": 0.009, "cached": false}, {"name": "fmmi", "seconds": 0.082, "cpu_seconds": 0.064, "cached": false}, {"name": "boosted_mmi", "seconds": 0.033, "cpu_seconds": 0.019, "cached": false}, {"name": "filterbanks_2", "seconds": 0.012, "cpu_seconds": 0.006, "cached": false}, {"name": "cepstra_2", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "project_2", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "grammar", "seconds": 0.013, "cpu_seconds": 0.022, "cached": false}, {"name": "decoding_graph_2", "seconds": 0.004, "cpu_seconds": 0.002, "cached": false}, {"name": "first_pass", "seconds": 0.006, "cpu_seconds": 0.003, "cached": false}, {"name": "fmllr", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "first_pass_2", "seconds": 0.006, "cpu_seconds": 0.003, "cached": false}, {"name": "fmllr_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "shift", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "score", "seconds": 0.008, "cpu_seconds": 0.004, "cached": false}, {"name": "filterbanks_3", "seconds": 0.118, "cpu_seconds": 0.048, "cached": false}, {"name": "cepstra_3", "seconds": 0.006, "cpu_seconds": 0.002, "cached": false}, {"name": "project_3", "seconds": 0.005, "cpu_seconds": 0.003, "cached": false}, {"name": "first_pass_3", "seconds": 0.021, "cpu_seconds": 0.005, "cached": false}, {"name": "fmllr_3", "seconds": 0.005, "cpu_seconds": 0.002, "cached": false}, {"name": "first_pass_4", "seconds": 0.007, "cpu_seconds": 0.003, "cached": false}, {"name": "fmllr_4", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "shift_2", "seconds": 0.007, "cpu_seconds": 0.004, "cached": false}, {"name": "score_2", "seconds": 0.009, "cpu_seconds": 0.004, "cached": false}, {"name": "recognizer", "seconds": 0.023, "cpu_seconds": 0.012, "cached": false}]}, "details": {"metrics": {"rtf": 0.0012199609078710307, "model_mb": 0.070642}, "mistakes": {}, "utterances": [0, 0, 0, 0, 0, 0, 0, 0], "folders": ["filterbanks-153d90b7e6e0a8d96162bf23", "cepstra-86e7691dd47d1fb6d5b21d09", "lexicon-857c05c75d05eae654129245", "transcripts-67d1ff93af733fc7d409ccc9", "monophones-a519afb0d59193d3851afda8", "align-07232785cd04269f5303ba56", "triphones-692ead76a266bc132e111df9", "align-23f5f5ec08db27baa454c9ca", "lda_mllt-84ba596340b9691fe21ccb91", "project-2baeeafe1ffdfcc8223be0bd", "triphones-a992aa88dc38b8befbd0afa2", "align-060e128ea284a0b04f96e32c", "speaker_adaptive-92188c24fc06e534488a6be3", "training_fmllr-7074033ac17819524c4e36e6", "align-259cab8f7ee620d2196550a2", "triphones-7430868610c247fa1edba8ef", "training_grammar-57c3e7b8ebec94cb1e9a4076", "decoding_graph-40dff8c5ec5a8f0ab61b0232", "training_lattices-6f9a0b3cf7f7689f5ae7c279", "ubm-2cc656e00830dbc037b35b22", "fmmi-31eeab01a6004a692b7a182d", "boosted_mmi-769d884e4c988c10d8ba8956", "filterbanks-a9c394ec96b52f4523d99201", "cepstra-a83c47efd4d2b2fe2f4fdd4b", "project-4488434ed357c26c09142dc9", "grammar-2e778de1339a35298a29b40d", "decoding_graph-b18a5b263ed888bfcee148cf", "first_pass-69e0554eb3bc3851e5738c73", "fmllr-c02ab39d52b739fc60cd0f1c", "first_pass-196a5c2531ba2cf0fa5b4ff7", "fmllr-deb87ee367f79027de92d89c", "shift-2741bc94dfd0e3b0e3e15de9", "score-58f738a2832c226e025a8cb0", "filterbanks-d907b6cffa41dcf53d984cc7", "cepstra-0ac7b6c113e75f90e04c80a9", "project-62f4dbb03f9eb03f12b225c0", "first_pass-22cfc6cbbe01d56216cef609", "fmllr-b68a6672c9ca251606a98776", "first_pass-f143c0a4aec84aafc589579d", "fmllr-f20577acd3820dd77d40b33b", "shift-9474003fa29d87a9ca17dd15", "score-1d98f5490622ea4ac7a97a1a", "recognizer-caa666b4f45c5b53e6e55d86"], "model": null}}}');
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
INSERT INTO "study_user_attributes" VALUES(2,1,'about','{"corpus": "beep", "opened": 1798871825.9644084, "wrapped": false, "rebuild": ["optuna-asr", "run", "wsj-dt", "--corpus", "beep"]}');
INSERT INTO "study_user_attributes" VALUES(3,1,'mlflow_runs','{"4c0a7fe5070749bb9886ad08f58b83be": 2}');
INSERT INTO "study_user_attributes" VALUES(4,1,'seconds','7.265230261997203');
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
INSERT INTO "trial_system_attributes" VALUES(3,2,'optuna_asr:plan','{"params": {"boost": 0.18516401955444295, "gaussians": 499, "i_smoothing": 202.4566791068024, "learning_rate": 0.0025636205597418553, "states": 163, "ubm_gaussians": 16}, "seconds": 0.03777750399967772}');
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
INSERT INTO "trial_user_attributes" VALUES(1,1,'owner','{"host": "host", "pid": 1539, "token": "01f7a364", "heard": 1798871826.093719}');
INSERT INTO "trial_user_attributes" VALUES(2,1,'cost','0.7746081259974744');
INSERT INTO "trial_user_attributes" VALUES(3,1,'cached_stages','[[["boost", "gaussians", "learning_rate", "states", "ubm_gaussians"], 0.08464064999861876], [[], 0.5836437789985212], [["ubm_gaussians"], 0.013113499997416511], [["boost", "gaussians", "i_smoothing", "learning_rate", "states", "ubm_gaussians"], 0.04171989300448331], [["gaussians", "states"], 0.05149030399843468]]');
INSERT INTO "trial_user_attributes" VALUES(4,1,'stages','[{"name": "filterbanks", "seconds": 0.095, "cpu_seconds": 0.045, "cached": false}, {"name": "cepstra", "seconds": 0.004, "cpu_seconds": 0.003, "cached": false}, {"name": "lexicon", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "transcripts", "seconds": 0.003, "cpu_seconds": 0.001, "cached": false}, {"name": "monophones", "seconds": 0.053, "cpu_seconds": 0.042, "cached": false}, {"name": "align", "seconds": 0.008, "cpu_seconds": 0.004, "cached": false}, {"name": "triphones", "seconds": 0.037, "cpu_seconds": 0.024, "cached": false}, {"name": "align_2", "seconds": 0.012, "cpu_seconds": 0.006, "cached": false}, {"name": "lda_mllt", "seconds": 0.084, "cpu_seconds": 0.066, "cached": false}, {"name": "project", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "triphones_2", "seconds": 0.05, "cpu_seconds": 0.026, "cached": false}, {"name": "align_3", "seconds": 0.008, "cpu_seconds": 0.005, "cached": false}, {"name": "speaker_adaptive", "seconds": 0.079, "cpu_seconds": 0.033, "cached": false}, {"name": "training_fmllr", "seconds": 0.005, "cpu_seconds": 0.002, "cached": false}, {"name": "align_4", "seconds": 0.008, "cpu_seconds": 0.004, "cached": false}, {"name": "triphones_3", "seconds": 0.051, "cpu_seconds": 0.026, "cached": false}, {"name": "training_grammar", "seconds": 0.069, "cpu_seconds": 0.013, "cached": false}, {"name": "decoding_graph", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "training_lattices", "seconds": 0.016, "cpu_seconds": 0.008, "cached": false}, {"name": "ubm", "seconds": 0.013, "cpu_seconds": 0.009, "cached": false}, {"name": "fmmi", "seconds": 0.082, "cpu_seconds": 0.064, "cached": false}, {"name": "boosted_mmi", "seconds": 0.033, "cpu_seconds": 0.019, "cached": false}, {"name": "filterbanks_2", "seconds": 0.012, "cpu_seconds": 0.006, "cached": false}, {"name": "cepstra_2", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "project_2", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "grammar", "seconds": 0.013, "cpu_seconds": 0.022, "cached": false}, {"name": "decoding_graph_2", "seconds": 0.004, "cpu_seconds": 0.002, "cached": false}, {"name": "first_pass", "seconds": 0.006, "cpu_seconds": 0.003, "cached": false}, {"name": "fmllr", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "first_pass_2", "seconds": 0.006, "cpu_seconds": 0.003, "cached": false}, {"name": "fmllr_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "shift", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "score", "seconds": 0.008, "cpu_seconds": 0.004, "cached": false}]');
INSERT INTO "trial_user_attributes" VALUES(5,1,'dev','{"wer": 0.0, "errors": 0, "words": 12, "lm_weight": 12.0, "penalty": 0.0}');
INSERT INTO "trial_user_attributes" VALUES(6,1,'details','{"metrics": {"rtf": 0.0012199609078710307, "model_mb": 0.070642}, "mistakes": {}, "folders": ["filterbanks-153d90b7e6e0a8d96162bf23", "cepstra-86e7691dd47d1fb6d5b21d09", "lexicon-857c05c75d05eae654129245", "transcripts-67d1ff93af733fc7d409ccc9", "monophones-a519afb0d59193d3851afda8", "align-07232785cd04269f5303ba56", "triphones-692ead76a266bc132e111df9", "align-23f5f5ec08db27baa454c9ca", "lda_mllt-84ba596340b9691fe21ccb91", "project-2baeeafe1ffdfcc8223be0bd", "triphones-a992aa88dc38b8befbd0afa2", "align-060e128ea284a0b04f96e32c", "speaker_adaptive-92188c24fc06e534488a6be3", "training_fmllr-7074033ac17819524c4e36e6", "align-259cab8f7ee620d2196550a2", "triphones-7430868610c247fa1edba8ef", "training_grammar-57c3e7b8ebec94cb1e9a4076", "decoding_graph-40dff8c5ec5a8f0ab61b0232", "training_lattices-6f9a0b3cf7f7689f5ae7c279", "ubm-2cc656e00830dbc037b35b22", "fmmi-31eeab01a6004a692b7a182d", "boosted_mmi-769d884e4c988c10d8ba8956", "filterbanks-a9c394ec96b52f4523d99201", "cepstra-a83c47efd4d2b2fe2f4fdd4b", "project-4488434ed357c26c09142dc9", "grammar-2e778de1339a35298a29b40d", "decoding_graph-b18a5b263ed888bfcee148cf", "first_pass-69e0554eb3bc3851e5738c73", "fmllr-c02ab39d52b739fc60cd0f1c", "first_pass-196a5c2531ba2cf0fa5b4ff7", "fmllr-deb87ee367f79027de92d89c", "shift-2741bc94dfd0e3b0e3e15de9", "score-58f738a2832c226e025a8cb0"], "model": null}');
INSERT INTO "trial_user_attributes" VALUES(7,2,'owner','{"host": "host", "pid": 1539, "token": "01f7a364", "heard": 1798871832.3561826}');
INSERT INTO "trial_user_attributes" VALUES(8,2,'cost','0.7965862089949951');
INSERT INTO "trial_user_attributes" VALUES(9,2,'cached_stages','[[[], 0.5836437789985212], [["boost", "gaussians", "learning_rate", "states", "ubm_gaussians"], 0.07675083399954019], [["boost", "gaussians", "i_smoothing", "learning_rate", "states", "ubm_gaussians"], 0.03783747499983292], [["ubm_gaussians"], 0.013113499997416511], [["gaussians", "states"], 0.08524062099968432]]');
INSERT INTO "trial_user_attributes" VALUES(10,2,'stages','[{"name": "filterbanks", "seconds": 0.095, "cpu_seconds": 0.045, "cached": true}, {"name": "cepstra", "seconds": 0.004, "cpu_seconds": 0.003, "cached": true}, {"name": "lexicon", "seconds": 0.001, "cpu_seconds": 0.001, "cached": true}, {"name": "transcripts", "seconds": 0.003, "cpu_seconds": 0.001, "cached": true}, {"name": "monophones", "seconds": 0.053, "cpu_seconds": 0.042, "cached": true}, {"name": "align", "seconds": 0.008, "cpu_seconds": 0.004, "cached": true}, {"name": "triphones", "seconds": 0.037, "cpu_seconds": 0.024, "cached": true}, {"name": "align_2", "seconds": 0.012, "cpu_seconds": 0.006, "cached": true}, {"name": "lda_mllt", "seconds": 0.084, "cpu_seconds": 0.066, "cached": true}, {"name": "project", "seconds": 0.002, "cpu_seconds": 0.002, "cached": true}, {"name": "triphones_2", "seconds": 0.05, "cpu_seconds": 0.026, "cached": true}, {"name": "align_3", "seconds": 0.008, "cpu_seconds": 0.005, "cached": true}, {"name": "speaker_adaptive", "seconds": 0.079, "cpu_seconds": 0.033, "cached": true}, {"name": "training_fmllr", "seconds": 0.005, "cpu_seconds": 0.002, "cached": true}, {"name": "align_4", "seconds": 0.008, "cpu_seconds": 0.004, "cached": true}, {"name": "triphones_3", "seconds": 0.085, "cpu_seconds": 0.03, "cached": false}, {"name": "training_grammar", "seconds": 0.069, "cpu_seconds": 0.013, "cached": true}, {"name": "decoding_graph", "seconds": 0.001, "cpu_seconds": 0.001, "cached": true}, {"name": "training_lattices", "seconds": 0.016, "cpu_seconds": 0.008, "cached": true}, {"name": "ubm", "seconds": 0.013, "cpu_seconds": 0.009, "cached": true}, {"name": "fmmi", "seconds": 0.073, "cpu_seconds": 0.055, "cached": false}, {"name": "boosted_mmi", "seconds": 0.03, "cpu_seconds": 0.013, "cached": false}, {"name": "filterbanks_2", "seconds": 0.012, "cpu_seconds": 0.006, "cached": true}, {"name": "cepstra_2", "seconds": 0.001, "cpu_seconds": 0.001, "cached": true}, {"name": "project_2", "seconds": 0.001, "cpu_seconds": 0.001, "cached": true}, {"name": "grammar", "seconds": 0.013, "cpu_seconds": 0.022, "cached": true}, {"name": "decoding_graph_2", "seconds": 0.004, "cpu_seconds": 0.002, "cached": true}, {"name": "first_pass", "seconds": 0.006, "cpu_seconds": 0.003, "cached": true}, {"name": "fmllr", "seconds": 0.002, "cpu_seconds": 0.002, "cached": true}, {"name": "first_pass_2", "seconds": 0.006, "cpu_seconds": 0.003, "cached": true}, {"name": "fmllr_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": true}, {"name": "shift", "seconds": 0.004, "cpu_seconds": 0.003, "cached": false}, {"name": "score", "seconds": 0.008, "cpu_seconds": 0.004, "cached": false}]');
INSERT INTO "trial_user_attributes" VALUES(11,2,'dev','{"wer": 0.0, "errors": 0, "words": 12, "lm_weight": 12.0, "penalty": 0.0}');
INSERT INTO "trial_user_attributes" VALUES(12,2,'details','{"metrics": {"rtf": 0.0005866397730807711, "model_mb": 0.070642}, "mistakes": {}, "folders": ["filterbanks-153d90b7e6e0a8d96162bf23", "cepstra-86e7691dd47d1fb6d5b21d09", "lexicon-857c05c75d05eae654129245", "transcripts-67d1ff93af733fc7d409ccc9", "monophones-a519afb0d59193d3851afda8", "align-07232785cd04269f5303ba56", "triphones-692ead76a266bc132e111df9", "align-23f5f5ec08db27baa454c9ca", "lda_mllt-84ba596340b9691fe21ccb91", "project-2baeeafe1ffdfcc8223be0bd", "triphones-a992aa88dc38b8befbd0afa2", "align-060e128ea284a0b04f96e32c", "speaker_adaptive-92188c24fc06e534488a6be3", "training_fmllr-7074033ac17819524c4e36e6", "align-259cab8f7ee620d2196550a2", "triphones-93fb227023d8e02a0f5a2b3f", "training_grammar-57c3e7b8ebec94cb1e9a4076", "decoding_graph-40dff8c5ec5a8f0ab61b0232", "training_lattices-6f9a0b3cf7f7689f5ae7c279", "ubm-2cc656e00830dbc037b35b22", "fmmi-0646f18adbb55f81653f5af7", "boosted_mmi-cbc9db61fc7823fdf0483dd2", "filterbanks-a9c394ec96b52f4523d99201", "cepstra-a83c47efd4d2b2fe2f4fdd4b", "project-4488434ed357c26c09142dc9", "grammar-2e778de1339a35298a29b40d", "decoding_graph-b18a5b263ed888bfcee148cf", "first_pass-69e0554eb3bc3851e5738c73", "fmllr-c02ab39d52b739fc60cd0f1c", "first_pass-196a5c2531ba2cf0fa5b4ff7", "fmllr-deb87ee367f79027de92d89c", "shift-7fd7639d3dd0b2d7558c2181", "score-3e689d6fde99331d01c52748"], "model": null}');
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
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2027-01-02 06:37:06.075529','2027-01-02 06:37:12.276788');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2027-01-02 06:37:12.346267','2027-01-02 06:37:13.212060');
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
