function varargout = pipeline_run(varargin)
%PIPELINE_RUN Filter a matrix or a volume, on the GPU if there is one.
%   RESULT = PIPELINE_RUN(ARRAY, CONFIG) runs the stages of a YAML file.
%   RESULT = PIPELINE_RUN(ARRAY, STAGE, NAME, VALUE, ...) runs one stage.
%   RESULT = PIPELINE_RUN(ARRAY, STAGE, VALUE) sets its first parameter.
%
%   [clean, noise] = pipeline_run(volume, 'configs/mri-nlml.yaml');
%   [ssd, values] = pipeline_run(volume, 'patch_search', 'search', 5, 'patch', 3);
%
%   ARRAY is indexed (y, x, z), and each volume along further dimensions is
%   filtered alone. Values keep their own units, and are computed in single.
%
%   After CONFIG, pairs of NAME and VALUE set its vars. Both forms also take:
%     'type'     The result's class, such as 'single'. Default: ARRAY's.
%     'volume'   false takes the third dimension as colour channels.
%     'device'   'auto', 'cpu', 'cuda' or 'cuda:0'.
%     'threads'  The CPU threads to use.
%     'memory'   The most bytes that one volume's work may take.

% The MEX file takes precedence over this one, which holds its help.
error('pipeline:notBuilt', 'The MEX file is not on the path; see docs/matlab.md.');
end
