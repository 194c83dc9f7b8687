% Denoises a sphere with Rician noise, and looks at the search behind it.
% Put the MEX file on the path first, as in: addpath build/mex

[x, y, z] = meshgrid(-19:20, -15:16, -11:12);
truth = 100 * (x.^2 + y.^2 + z.^2 < 10^2);
sigma = 15;
volume = abs(truth + sigma * complex(randn(size(truth)), randn(size(truth))));

config = fullfile(fileparts(mfilename('fullpath')), '..', '..', 'configs', 'mri-nlml.yaml');
[clean, noise] = pipeline_run(volume, config);

rms_error = @(estimate) sqrt(mean((estimate(:) - truth(:)).^2));
fprintf('RMS error: %.1f before, %.1f after\n', rms_error(volume), rms_error(clean));
fprintf('Noise: %.1f added, %.1f found\n', sigma, median(noise(:)));

[ssd, values] = pipeline_run(volume, 'patch_search', 'search', 5, 'patch', 3);
[~, order] = sort(ssd(16, 20, 12, :));
fprintf('The 5 best matches of the centre voxel: %s\n', mat2str(squeeze(values(16, 20, 12, order(1:5)))', 3));
