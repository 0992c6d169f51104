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
INSERT INTO "studies" VALUES(2,'rm-ml-stops');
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
INSERT INTO "study_directions" VALUES(2,'MINIMIZE',2,0);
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
INSERT INTO "study_user_attributes" VALUES(1,1,'definition','{"format": 1, "recipe": "mgb-ng", "corpus": "050184a09580a489d5e1e32d", "seed": 0, "parameter units": 16, "parameter layers": "3:6", "parameter states": 65, "parameter epochs": 15, "parameter updates": 4, "parameter augmentation": "1.0:3.0:step=0.5", "parameter learning_rate": 0.003, "parameter dropout": 0.05, "parameter criterion": "mmi,mpe,smbr", "parameter optimizer": "ng", "parameter damping": "0.01:10.0:log", "parameter acoustic_scale": "0.15:0.6:log", "parameter beam": 15.0}');
INSERT INTO "study_user_attributes" VALUES(2,1,'mlflow_run','"212adf4a003b466399b559e5ce0c8a7c"');
INSERT INTO "study_user_attributes" VALUES(3,1,'seconds','4.267840676999185');
INSERT INTO "study_user_attributes" VALUES(4,2,'definition','{"format": 1, "start of states": 150, "recipe": "rm-ml", "corpus": "b73e571a85db1d23616ed1c4", "seed": 0, "parameter states": "100:300:log", "parameter gaussians": "100:1200:log", "parameter beam": 15.0}');
INSERT INTO "study_user_attributes" VALUES(5,2,'mlflow_run','"a4c6660d46004be0a53efb449788c531"');
INSERT INTO "study_user_attributes" VALUES(6,2,'seconds','1.8745823039971583');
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
INSERT INTO "trial_intermediate_values" VALUES(4,1,3,0.0,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(5,1,4,0.0,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(6,2,0,0.0,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(7,2,1,0.0,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(8,2,2,0.0,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(9,2,3,0.0,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(10,2,4,0.0,'FINITE');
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
INSERT INTO "trial_params" VALUES(5,1,'acoustic_scale',0.3,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.15, "high": 0.6, "log": true}}');
INSERT INTO "trial_params" VALUES(6,2,'layers',5.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 3, "high": 6}}');
INSERT INTO "trial_params" VALUES(7,2,'augmentation',2.0,'{"name": "FloatDistribution", "attributes": {"step": 0.5, "low": 1.0, "high": 3.0, "log": false}}');
INSERT INTO "trial_params" VALUES(8,2,'criterion',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["mmi", "mpe", "smbr"]}}');
INSERT INTO "trial_params" VALUES(9,2,'damping',3.16728334141241685273e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.01, "high": 10.0, "log": true}}');
INSERT INTO "trial_params" VALUES(10,2,'acoustic_scale',0.3,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.15, "high": 0.6, "log": true}}');
INSERT INTO "trial_params" VALUES(11,3,'states',150.0,'{"name": "IntDistribution", "attributes": {"log": true, "step": 1, "low": 100, "high": 300}}');
INSERT INTO "trial_params" VALUES(12,3,'gaussians',300.0,'{"name": "IntDistribution", "attributes": {"log": true, "step": 1, "low": 100, "high": 1200}}');
INSERT INTO "trial_params" VALUES(13,4,'states',210.0,'{"name": "IntDistribution", "attributes": {"log": true, "step": 1, "low": 100, "high": 300}}');
INSERT INTO "trial_params" VALUES(14,4,'gaussians',528.0,'{"name": "IntDistribution", "attributes": {"log": true, "step": 1, "low": 100, "high": 1200}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_system_attributes" VALUES(1,1,'fixed_params','{"layers": 4, "augmentation": 2.0, "criterion": "mmi", "damping": 0.3, "acoustic_scale": 0.3}');
INSERT INTO "trial_system_attributes" VALUES(2,2,'optuna_asr:plan','{"params": {"acoustic_scale": 0.3, "augmentation": 2.0, "criterion": "mpe", "damping": 0.3167283341412417, "layers": 5}, "seconds": 0.013700741998036392}');
INSERT INTO "trial_system_attributes" VALUES(3,3,'fixed_params','{"states": 150, "gaussians": 300}');
INSERT INTO "trial_system_attributes" VALUES(4,4,'optuna_asr:plan','{"params": {"gaussians": 528, "states": 210}, "seconds": 0.029036539999651723}');
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'owner','{"host": "host", "pid": 30926}');
INSERT INTO "trial_user_attributes" VALUES(2,1,'mlflow_run','"2171a5cc0a504dfab25b282a784711ac"');
INSERT INTO "trial_user_attributes" VALUES(3,1,'cost','2.1090608810009144');
INSERT INTO "trial_user_attributes" VALUES(4,1,'cost_at_least','2.120399617006495');
INSERT INTO "trial_user_attributes" VALUES(5,1,'cached_stages','[[[], 0.39239187900238903], [["augmentation", "layers"], 1.291143000999], [["acoustic_scale", "augmentation", "criterion", "damping", "layers"], 0.4255260009995254]]');
INSERT INTO "trial_user_attributes" VALUES(6,1,'stages','[{"name": "filterbanks", "seconds": 0.032, "cpu_seconds": 0.024, "cached": false}, {"name": "cepstra", "seconds": 0.004, "cpu_seconds": 0.003, "cached": false}, {"name": "lexicon", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "transcripts", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "monophones", "seconds": 0.07, "cpu_seconds": 0.044, "cached": false}, {"name": "align", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}, {"name": "triphones", "seconds": 0.024, "cpu_seconds": 0.024, "cached": false}, {"name": "align_2", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}, {"name": "lda_mllt", "seconds": 0.068, "cpu_seconds": 0.061, "cached": false}, {"name": "project", "seconds": 0.003, "cpu_seconds": 0.002, "cached": false}, {"name": "triphones_2", "seconds": 0.027, "cpu_seconds": 0.024, "cached": false}, {"name": "align_3", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}, {"name": "speaker_adaptive", "seconds": 0.042, "cpu_seconds": 0.031, "cached": false}, {"name": "training_fmllr", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "align_4", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}, {"name": "targets", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "frame_train", "seconds": 1.291, "cpu_seconds": 0.763, "cached": false}, {"name": "filterbanks_2", "seconds": 0.015, "cpu_seconds": 0.007, "cached": false}, {"name": "cepstra_2", "seconds": 0.006, "cpu_seconds": 0.002, "cached": false}, {"name": "project_2", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "grammar", "seconds": 0.05, "cpu_seconds": 0.003, "cached": false}, {"name": "decoding_graph", "seconds": 0.006, "cpu_seconds": 0.002, "cached": false}, {"name": "first_pass", "seconds": 0.008, "cpu_seconds": 0.004, "cached": false}, {"name": "fmllr", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "first_pass_2", "seconds": 0.008, "cpu_seconds": 0.004, "cached": false}, {"name": "fmllr_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "decoding_graph_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": false}, {"name": "sequence_train", "seconds": 0.417, "cpu_seconds": 0.276, "cached": false}, {"name": "score", "seconds": 0.009, "cpu_seconds": 0.008, "cached": false}]');
INSERT INTO "trial_user_attributes" VALUES(7,1,'dev','{"wer": 0.0, "errors": 0, "words": 12, "lm_weight": 3.333, "penalty": 0.0}');
INSERT INTO "trial_user_attributes" VALUES(8,2,'owner','{"host": "host", "pid": 30926}');
INSERT INTO "trial_user_attributes" VALUES(9,2,'mlflow_run','"c5126b476d9042ae84a0dcc872eb5a9f"');
INSERT INTO "trial_user_attributes" VALUES(10,2,'cost','1.754334397999628');
INSERT INTO "trial_user_attributes" VALUES(11,2,'cost_at_least','1.7373564427295967');
INSERT INTO "trial_user_attributes" VALUES(12,2,'cached_stages','[[[], 0.39239187900238903], [["acoustic_scale", "augmentation", "criterion", "damping", "layers"], 0.4075591419968987], [["augmentation", "layers"], 0.9543833770003403]]');
INSERT INTO "trial_user_attributes" VALUES(13,2,'stages','[{"name": "filterbanks", "seconds": 0.032, "cpu_seconds": 0.024, "cached": true}, {"name": "cepstra", "seconds": 0.004, "cpu_seconds": 0.003, "cached": true}, {"name": "lexicon", "seconds": 0.001, "cpu_seconds": 0.001, "cached": true}, {"name": "transcripts", "seconds": 0.001, "cpu_seconds": 0.001, "cached": true}, {"name": "monophones", "seconds": 0.07, "cpu_seconds": 0.044, "cached": true}, {"name": "align", "seconds": 0.004, "cpu_seconds": 0.004, "cached": true}, {"name": "triphones", "seconds": 0.024, "cpu_seconds": 0.024, "cached": true}, {"name": "align_2", "seconds": 0.004, "cpu_seconds": 0.004, "cached": true}, {"name": "lda_mllt", "seconds": 0.068, "cpu_seconds": 0.061, "cached": true}, {"name": "project", "seconds": 0.003, "cpu_seconds": 0.002, "cached": true}, {"name": "triphones_2", "seconds": 0.027, "cpu_seconds": 0.024, "cached": true}, {"name": "align_3", "seconds": 0.004, "cpu_seconds": 0.004, "cached": true}, {"name": "speaker_adaptive", "seconds": 0.042, "cpu_seconds": 0.031, "cached": true}, {"name": "training_fmllr", "seconds": 0.002, "cpu_seconds": 0.002, "cached": true}, {"name": "align_4", "seconds": 0.004, "cpu_seconds": 0.004, "cached": true}, {"name": "targets", "seconds": 0.003, "cpu_seconds": 0.003, "cached": true}, {"name": "frame_train", "seconds": 0.954, "cpu_seconds": 0.772, "cached": false}, {"name": "filterbanks_2", "seconds": 0.015, "cpu_seconds": 0.007, "cached": true}, {"name": "cepstra_2", "seconds": 0.006, "cpu_seconds": 0.002, "cached": true}, {"name": "project_2", "seconds": 0.001, "cpu_seconds": 0.001, "cached": true}, {"name": "grammar", "seconds": 0.05, "cpu_seconds": 0.003, "cached": true}, {"name": "decoding_graph", "seconds": 0.006, "cpu_seconds": 0.002, "cached": true}, {"name": "first_pass", "seconds": 0.008, "cpu_seconds": 0.004, "cached": true}, {"name": "fmllr", "seconds": 0.002, "cpu_seconds": 0.002, "cached": true}, {"name": "first_pass_2", "seconds": 0.008, "cpu_seconds": 0.004, "cached": true}, {"name": "fmllr_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": true}, {"name": "decoding_graph_2", "seconds": 0.002, "cpu_seconds": 0.002, "cached": true}, {"name": "sequence_train", "seconds": 0.389, "cpu_seconds": 0.231, "cached": false}, {"name": "score", "seconds": 0.018, "cpu_seconds": 0.01, "cached": false}]');
INSERT INTO "trial_user_attributes" VALUES(14,2,'dev','{"wer": 0.0, "errors": 0, "words": 12, "lm_weight": 3.333, "penalty": 0.0}');
INSERT INTO "trial_user_attributes" VALUES(15,3,'owner','{"host": "host", "pid": 31967}');
INSERT INTO "trial_user_attributes" VALUES(16,3,'mlflow_run','"5608436d14db44638d2f72400a9215bc"');
INSERT INTO "trial_user_attributes" VALUES(17,3,'cost','0.20964706099766772');
INSERT INTO "trial_user_attributes" VALUES(18,3,'cached_stages','[[[], 0.155603302995587], [["gaussians", "states"], 0.05404375800208072]]');
INSERT INTO "trial_user_attributes" VALUES(19,3,'stages','[{"name": "filterbanks", "seconds": 0.026, "cpu_seconds": 0.023, "cached": false}, {"name": "cepstra", "seconds": 0.003, "cpu_seconds": 0.003, "cached": false}, {"name": "lexicon", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "transcripts", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "monophones", "seconds": 0.051, "cpu_seconds": 0.043, "cached": false}, {"name": "align", "seconds": 0.005, "cpu_seconds": 0.004, "cached": false}, {"name": "triphones", "seconds": 0.028, "cpu_seconds": 0.024, "cached": false}, {"name": "align_2", "seconds": 0.007, "cpu_seconds": 0.004, "cached": false}, {"name": "triphones_2", "seconds": 0.047, "cpu_seconds": 0.024, "cached": false}, {"name": "filterbanks_2", "seconds": 0.01, "cpu_seconds": 0.006, "cached": false}, {"name": "cepstra_2", "seconds": 0.002, "cpu_seconds": 0.001, "cached": false}, {"name": "grammar", "seconds": 0.021, "cpu_seconds": 0.002, "cached": false}, {"name": "decoding_graph", "seconds": 0.001, "cpu_seconds": 0.001, "cached": false}, {"name": "score", "seconds": 0.008, "cpu_seconds": 0.005, "cached": false}]');
INSERT INTO "trial_user_attributes" VALUES(20,3,'dev','{"wer": 0.0, "errors": 0, "words": 12, "lm_weight": 12.0, "penalty": 0.0}');
INSERT INTO "trial_user_attributes" VALUES(21,4,'owner','{"host": "host", "pid": 31967}');
INSERT INTO "trial_user_attributes" VALUES(22,4,'mlflow_run','"f5eddb11f01449b4bc935cc2782080b5"');
INSERT INTO "trial_user_attributes" VALUES(23,4,'cost','0.19073586599552073');
INSERT INTO "trial_user_attributes" VALUES(24,4,'cached_stages','[[[], 0.155603302995587], [["gaussians", "states"], 0.035132562999933725]]');
INSERT INTO "trial_user_attributes" VALUES(25,4,'stages','[{"name": "filterbanks", "seconds": 0.026, "cpu_seconds": 0.023, "cached": true}, {"name": "cepstra", "seconds": 0.003, "cpu_seconds": 0.003, "cached": true}, {"name": "lexicon", "seconds": 0.001, "cpu_seconds": 0.001, "cached": true}, {"name": "transcripts", "seconds": 0.001, "cpu_seconds": 0.001, "cached": true}, {"name": "monophones", "seconds": 0.051, "cpu_seconds": 0.043, "cached": true}, {"name": "align", "seconds": 0.005, "cpu_seconds": 0.004, "cached": true}, {"name": "triphones", "seconds": 0.028, "cpu_seconds": 0.024, "cached": true}, {"name": "align_2", "seconds": 0.007, "cpu_seconds": 0.004, "cached": true}, {"name": "triphones_2", "seconds": 0.031, "cpu_seconds": 0.028, "cached": false}, {"name": "filterbanks_2", "seconds": 0.01, "cpu_seconds": 0.006, "cached": true}, {"name": "cepstra_2", "seconds": 0.002, "cpu_seconds": 0.001, "cached": true}, {"name": "grammar", "seconds": 0.021, "cpu_seconds": 0.002, "cached": true}, {"name": "decoding_graph", "seconds": 0.001, "cpu_seconds": 0.001, "cached": true}, {"name": "score", "seconds": 0.004, "cpu_seconds": 0.004, "cached": false}]');
INSERT INTO "trial_user_attributes" VALUES(26,4,'dev','{"wer": 0.0, "errors": 0, "words": 12, "lm_weight": 12.0, "penalty": 0.0}');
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
INSERT INTO "trial_values" VALUES(3,3,0,0.0,'FINITE');
INSERT INTO "trial_values" VALUES(4,4,0,0.0,'FINITE');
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
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2027-01-02 06:36:42.961233','2027-01-02 06:36:45.452777');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2027-01-02 06:36:45.491275','2027-01-02 06:36:47.183924');
INSERT INTO "trials" VALUES(3,0,2,'COMPLETE','2027-01-02 06:36:56.550532','2027-01-02 06:36:57.759564');
INSERT INTO "trials" VALUES(4,1,2,'COMPLETE','2027-01-02 06:36:57.795391','2027-01-02 06:36:58.341799');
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
